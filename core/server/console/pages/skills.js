import { call, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { page } from "../lib/page.js";
import { verbatim } from "../ui/exact.js";
import { action, ask, button, field, modal, textarea } from "../ui/forms.js";
import { empty, header, meta, row, rows, section } from "../ui/parts.js";
import { draftRow } from "../ui/skills.js";

/** @import { Skill, SkillDraft } from "../lib/types.js" */

export const skillsPage = () =>
  page({
    title: "Skills",
    watch: ["skills", "bots"],
    /** @returns {Promise<{ skills: Skill[], drafts: SkillDraft[] }>} */
    load: () => get("/v1/skills"),
    draw: ({ skills, drafts }) => [
      header("Skills", "How to do a job: stored once, and granted bot by bot."),
      drafts.length > 0 && section("Drafts", rows(drafts.map(draftRow))),
      skills.length
        ? section("In use", rows(skills.map(skillRow)))
        : empty(
            "skills",
            "No skills yet",
            "Put one in the fleet as ",
            h("code", "skills/NAME/SKILL.md"),
            ", or ",
            h("a", { href: "#/screens" }, "show a bot how"),
            " on its screen.",
          ),
    ],
  });

/** @param {Skill} skill */
function skillRow({ name, description, source, bots }) {
  const remove = () =>
    ask({
      title: `Delete ${name}?`,
      verb: "Delete",
      danger: true,
      body: h("p", "Every bot that has it loses it. This cannot be undone."),
      submit: () => call("DELETE", path`/v1/skills/${name}`).then(() => `${name} is deleted.`),
    });
  return row(name, {
    title: name,
    below: [
      h("p", description),
      meta(
        `for ${bots.join(", ") || "no bot"}`,
        source === "files" ? "from the fleet's files" : "from an approved draft",
      ),
    ],
    end: [
      source === "store" && button("Delete", remove, { class: "danger", "aria-label": `Delete ${name}` }),
      source === "store" && action("Edit", () => edit(name), { "aria-label": `Edit ${name}` }),
      action("Read", () => read(name), { "aria-label": `Read ${name}` }),
    ],
  });
}

/** @param {string} name */
async function read(name) {
  /** @type {{ text: string, files: string[] }} */
  const { text, files } = await get(path`/v1/skills/${name}`);
  const close = h("div.actions.end", h("button", "Close"));
  modal(
    name,
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", name),
      verbatim(text),
      files.length > 0 && meta("Its files:", ...files),
      close,
    ),
    "wide",
  );
}

/** @param {string} name */
async function edit(name) {
  const route = path`/v1/skills/${name}`;
  const editor = textarea("text", (await get(route)).text, { class: "mono", rows: 18, spellcheck: "false" });
  ask({
    title: `Edit ${name}`,
    verb: "Save",
    wide: true,
    body: field("SKILL.md", editor, "Every bot that has it follows the new text."),
    submit: (value) => call("PUT", route, { text: value("text") }).then(() => "Saved."),
  });
}
