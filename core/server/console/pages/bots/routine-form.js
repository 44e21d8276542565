// Adding, changing and removing the routines in a bot's definition.

import { get, path } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { field, filled, input, select, textarea } from "../../ui/forms.js";
import { reviewed, setKeys } from "./edit.js";
import { timingFields, withTiming } from "./routine-timing.js";

/** @import { BotDetail, Keys, Me, Roster, Settings } from "../../lib/types.js" */

/** @param {Keys} definition @returns {Keys[]} */
const routinesOf = (definition) => [definition["routines"] ?? []].flat();

/** @param {string} botName @param {Me} me @param {string} [name] Without it, a new one. */
export async function editRoutine(botName, me, name) {
  /** @type {[BotDetail, Settings, Roster]} */
  const [bot, settings, fleet] = await Promise.all([
    get(path`/v1/bots/${botName}`),
    get("/v1/settings"),
    get("/v1/fleet"),
  ]);
  const isIt = (/** @type {Keys} */ routine) => String(routine["name"]) === name;
  const was = routinesOf(bot.definition).find(isIt) ?? {};
  const text = "template" in was ? "template" : "prompt";
  const places = new Set([...bot.rooms, ...me.colleagues, was["report_to"] ?? ""]);
  places.delete("");
  reviewed(
    name ? `Edit ${name}` : `New routine for ${bot.name}`,
    [
      !name &&
        field(
          "Name",
          input("name", { required: true, placeholder: "standup" }),
          "Lower-case letters, digits, - and _.",
        ),
      field(
        text === "prompt" ? "What to do" : "What to post",
        textarea(text, String(was[text] ?? ""), { required: !was["skill"] }),
      ),
      timingFields(was, settings, fleet),
      field("Report to", select("report_to", [["", "The usual person"], ...places], was["report_to"])),
    ],
    (value, dry_run) => {
      const typed = {
        name: name ?? value("name").trim(),
        [text]: value(text).trim(),
        report_to: value("report_to"),
      };
      const routine = withTiming(filled({ ...was, ...typed }), value);
      const placed = (/** @type {Keys[]} */ all) =>
        all.some(isIt) ? all.map((it) => (isIt(it) ? routine : it)) : [...all, routine];
      return setKeys(bot, (definition) => ({ routines: placed(routinesOf(definition)) }), dry_run);
    },
  );
}

/** @param {string} botName @param {string} name */
export async function removeRoutine(botName, name) {
  /** @type {BotDetail} */
  const bot = await get(path`/v1/bots/${botName}`);
  const without = (/** @type {Keys} */ definition) => {
    const routines = routinesOf(definition).filter((routine) => String(routine["name"]) !== name);
    return { routines: routines.length ? routines : null };
  };
  const body = h("p", `It will not fire again. Undo, on ${bot.name}'s page, brings it back.`);
  reviewed(`Remove ${name}?`, body, (_, dry_run) => setKeys(bot, without, dry_run));
}
