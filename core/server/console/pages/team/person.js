import { h } from "../../lib/dom.js";
import { ask, field, filled, input, select } from "../../ui/forms.js";
import { FILE_WINS, capField, saveSetting, withDailyCap } from "./budget.js";

/** @import { Settings } from "../../lib/types.js" */

/** @type {[key: string, label: string, example: string][]} */
export const ACCOUNTS = [
  ["slack", "Slack member id", "U012AB3CD"],
  ["matrix", "Matrix id", "@name:example.org"],
  ["discord", "Discord user id", "a number"],
  ["x", "X user id", "a number"],
  ["email", "E-mail address", "name@example.org"],
];

/** @type {[string, string][]} */
const ROLES = [
  ["member", "Member: talks to every bot"],
  ["admin", "Admin: may also change the fleet"],
  ["guest", "Guest: only bots that are open to anyone"],
];

/** @param {Settings} settings @param {string} [name] Without it, a new one. */
export function editPerson(settings, name) {
  const was = settings.entries[`people.${name}`] ?? {};
  ask({
    title: name ? `Edit ${name}` : "Add a person",
    verb: "Save",
    wide: true,
    body: [
      !name && field("Name", input("name", { required: true })),
      field("Role", select("role", ROLES, was["role"])),
      h(
        "div.pair",
        ACCOUNTS.map(([key, label, placeholder]) =>
          field(label, input(key, { value: was[key], placeholder })),
        ),
      ),
      h(
        "div.pair",
        field("Time zone", input("timezone", { value: was["timezone"], placeholder: settings.timezone })),
        capField("Their own cap for a day", "per_day", was["budget"], "the usual"),
      ),
      h("p.muted", FILE_WINS),
    ],
    async submit(value) {
      const typed = ["role", "timezone", ...ACCOUNTS.map(([key]) => key)].map((key) => [
        key,
        value(key).trim(),
      ]);
      const keys = filled({
        ...Object.fromEntries(typed),
        budget: withDailyCap(was["budget"], value("per_day")),
      });
      await saveSetting(settings, `people.${name ?? value("name").trim()}`, keys, !name);
      return "Saved.";
    },
  });
}

/** @param {Settings} settings @param {string} name */
export const removePerson = (settings, name) =>
  ask({
    title: `Remove ${name}?`,
    verb: "Remove",
    danger: true,
    body: h(
      "p",
      "They are signed out, and count as anyone else on each platform. Their messages, memory and tasks stay.",
    ),
    submit: () => saveSetting(settings, `people.${name}`, null).then(() => `${name} is removed.`),
  });
