// Changing a bot's definition. Each change is first tried without effect, and its diff is shown.

import { Refusal, call, get, path, post } from "../../lib/api.js";
import { h, patch } from "../../lib/dom.js";
import { coded } from "../../lib/format.js";
import { diffLines, verbatim } from "../../ui/exact.js";
import { STAY, ask, field, input, listOf, textarea } from "../../ui/forms.js";
import { folded, notice } from "../../ui/parts.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { BotChange, BotDetail, Keys } from "../../lib/types.js" */
/** @import { Values } from "../../ui/forms.js" */

const OVERTAKEN =
  "someone changed this bot while you were editing. Review again to see what yours would replace";

/** @param {BotDetail} bot */
export function editYaml({ name, yaml, version }) {
  const conflict = h("div.stack");
  const editor = textarea("yaml", yaml, {
    class: "mono",
    rows: 14,
    spellcheck: "false",
    autocapitalize: "off",
  });
  reviewed(
    `Edit ${name} as YAML`,
    [
      field("Definition", editor, "Masked credentials keep their values."),
      folded(
        "Send a credential somewhere new",
        field(
          "Credentials to allow",
          input("allow"),
          "Such an edit is refused unless you name the credential here.",
        ),
      ),
      conflict,
    ],
    async (value, dry_run) => {
      try {
        return await call("PATCH", path`/v1/bots/${name}`, {
          yaml: value("yaml"),
          allow: listOf(value("allow")),
          version,
          dry_run,
        });
      } catch (error) {
        if (!(error instanceof Refusal && error.status === 409)) throw error;
        /** @type {BotDetail} */
        const now = await get(path`/v1/bots/${name}`);
        version = now.version;
        patch(conflict, folded("The definition as it is now", verbatim(now.yaml)));
        throw new Error(OVERTAKEN, { cause: error });
      }
    },
  );
}

/** @param {BotDetail} bot */
export const duplicateBot = ({ name }) =>
  ask({
    title: `Duplicate ${name}`,
    verb: "Duplicate",
    body: [
      field("The copy's name", input("to", { required: true })),
      h(
        "p.muted",
        "It takes the profile, settings, skills and routines, which start paused. It takes no history, memory or attachments.",
      ),
    ],
    submit: (value) => post(path`/v1/bots/${name}/duplicate`, { to: value("to") }).then(opened),
  });

/**
 * @param {BotDetail} bot
 * @param {"undo" | "reset"} order
 * @param {string} title
 * @param {number} [to] The revision to go back to.
 */
export async function restoreBot({ name, version }, order, title, to) {
  const send = (/** @type {boolean} */ dry_run) =>
    post(path`/v1/bots/${name}/${order}`, { to, version, dry_run });
  ask({
    title,
    verb: "Apply",
    wide: true,
    body: preview(await send(true)),
    submit: () => send(false).then(() => "Applied."),
  });
}

/**
 * A form whose button first shows the diff of what was typed, and then saves exactly that.
 * @param {string} title
 * @param {Child} fields
 * @param {(value: Values, dryRun: boolean, form: HTMLFormElement) => Promise<BotChange>} send
 */
export function reviewed(title, fields, send) {
  const shown = h("div.stack");
  let [isReviewed, edits] = [false, 0];
  /** @param {HTMLFormElement} form @param {BotChange | null} change */
  function review(form, change) {
    isReviewed = Boolean(change);
    patch(shown, change && preview(change));
    const verb = form.querySelector("button.primary");
    if (verb) patch(verb, change ? "Save" : "Review");
    if (change) verb?.scrollIntoView({ block: "nearest" });
  }
  ask({
    title,
    verb: "Review",
    wide: true,
    body: [
      h("div.stack", { oninput: (event) => ((edits += 1), review(event.target.form, null)) }, fields),
      shown,
    ],
    async submit(value, form) {
      const [saving, seen] = [isReviewed, edits];
      review(form, null);
      const change = await send(value, !saving, form);
      if (saving) return opened(change);
      if (edits === seen) review(form, change);
      return STAY;
    },
  });
}

/**
 * Sets keys of a bot. If someone else was first, the next attempt is made to their version.
 * @param {BotDetail} bot
 * @param {(definition: Keys) => Keys} change Gives the keys to set in that definition.
 * @param {boolean} dry_run
 */
export async function setKeys(bot, change, dry_run) {
  const route = path`/v1/bots/${bot.name}`;
  try {
    return await call("PATCH", route, { set: change(bot.definition), version: bot.version, dry_run });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409)) throw error;
    Object.assign(bot, await get(route));
    throw new Error(OVERTAKEN, { cause: error });
  }
}

/** @param {BotChange} change */
const preview = ({ diff, notes }) => [
  diff ? diffLines(diff) : h("p.muted", "The definition stays as it is."),
  notes.map((note) => notice("warn", coded(note))),
];

/** @param {BotChange} change */
function opened({ bot }) {
  location.hash = path`#/bots/${bot}`;
  return `${bot} is saved.`;
}
