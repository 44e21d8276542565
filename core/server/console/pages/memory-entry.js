// One entry of a bot's memory, with every revision. Each change names the version that the person saw.

import { Refusal, call, get, path, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { diffWords, exact, verbatim } from "../ui/exact.js";
import { STAY, action, ask, button, field, select, textarea } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { LAYERS, marks, revisionMeta } from "../ui/memory.js";
import { back, badge, header, meta, notice, row, rows, section, who } from "../ui/parts.js";

/** @import { Memory, Revision } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export function memoryEntryPage({ parts: [, id = ""], me }) {
  return page({
    title: `Memory ${id}`,
    watch: ["memory"],
    /** @returns {Promise<Memory & { revisions: Revision[] }>} */
    load: () => get(path`/v1/memory/${id}`),
    draw(memory) {
      const { bot, layer, text, pinned, private_to, origin, updated, expires, revisions } = memory;
      return [
        back(path`#/memory/${bot}?show=${layer}`, `${bot}'s memory`),
        header(
          `Memory ${memory.id}`,
          null,
          button("Correct", () => correct(memory), { class: "primary" }),
          action([icon("pin"), pinned ? "Unpin" : "Pin"], () =>
            change(memory, { pinned: !pinned }).then(() => (pinned ? "Unpinned." : "Pinned.")),
          ),
          origin && action("Confirm", () => change(memory, { confirm: true }).then(() => "Confirmed.")),
          private_to && button("Share", () => share(memory)),
          !private_to && !memory.public && me.role === "admin" && button("Publish", () => publish(memory)),
          button("Erase", () => erase(memory), { class: "danger" }),
        ),
        h(
          "div.card.padded.stack",
          h("p.plain-text.lede", exact(text)),
          meta(
            who(bot),
            LAYERS.find(([name]) => name === layer)?.[1],
            when(updated),
            expires && ["expires ", when(expires)],
            ...marks(memory),
          ),
        ),
        section("History", rows(revisions.map((revision) => revisionRow(memory, revision)))),
      ];
    },
  });
}

/** @param {Memory} memory @param {object} fields */
const change = ({ id, version }, fields) => call("PATCH", `/v1/memory/${id}`, { version, ...fields });

/** @param {Memory} memory @param {Revision} revision */
function revisionRow({ id, version }, revision) {
  const to = revision.version;
  const revert = () =>
    post(`/v1/memory/${id}/revert`, { version, to }).then(() => `Reverted to version ${to}.`);
  return row(revision.id, {
    title: diffWords(revision.diff),
    below: revisionMeta(revision),
    end:
      to === version
        ? badge("good", "current")
        : action("Revert", revert, { "aria-label": `Revert to version ${to}` }),
  });
}

/** On a conflict, the other's text is shown beside one's own, and saving again replaces it knowingly. @param {Memory} memory */
function correct(memory) {
  const conflict = h("div.stack", { role: "alert" });
  const { text, layer } = memory;
  ask({
    title: `Correct memory ${memory.id}`,
    verb: "Save",
    body: [
      field("Text", textarea("text", text, { required: true, rows: 4 })),
      field("Layer", select("layer", LAYERS, layer)),
      conflict,
    ],
    async submit(value) {
      try {
        const edits = Object.entries({ text: memory.text, layer: memory.layer }).filter(
          ([name, was]) => value(name) !== was,
        );
        if (edits.length)
          await change(memory, Object.fromEntries(edits.map(([name]) => [name, value(name)])));
        return edits.length > 0 && "Corrected.";
      } catch (error) {
        if (!(error instanceof Refusal && error.status === 409)) throw error;
        memory = await get(`/v1/memory/${memory.id}`);
        patch(conflict, [
          notice(
            "warn",
            "Someone changed this while you were editing. It now reads as below. Save again to replace that.",
          ),
          verbatim(memory.text),
        ]);
        return STAY;
      }
    },
  });
}

/** @param {Memory} memory */
const share = (memory) =>
  ask({
    title: "Share this memory?",
    verb: "Share",
    body: h(
      "p",
      `It is private to ${memory.private_to}. Once shared, ${memory.bot} may use it with any member.`,
    ),
    submit: () => change(memory, { share: true }).then(() => "Shared."),
  });

/** @param {Memory} memory */
const publish = (memory) =>
  ask({
    title: "Publish this memory?",
    verb: "Publish",
    body: h("p", `${memory.bot} may then use it with guests, and in public.`),
    submit: () => change(memory, { publish: true }).then(() => "Published."),
  });

/** @param {Memory} memory */
const erase = ({ id, bot }) =>
  ask({
    title: `Erase memory ${id} for good?`,
    verb: "Erase",
    danger: true,
    body: [
      h("p", "The entry goes, with all its history. This cannot be undone."),
      notice(
        "warn",
        "In each thread where the bot was shown it, its words are replaced by “[erased]”. That includes people's own messages, and tasks.",
      ),
    ],
    submit: () =>
      call("DELETE", `/v1/memory/${id}`).then(() => ((location.hash = path`#/memory/${bot}`), "Erased.")),
  });
