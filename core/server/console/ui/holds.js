// Placing and releasing holds, and halting the fleet.

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence, when } from "../lib/format.js";
import { ask, button, field, input, select } from "./forms.js";
import { meta, row } from "./parts.js";

/** @import { Hold, Me, Roster } from "../lib/types.js" */

/** @param {Hold} hold */
export const releaseButton = ({ name, halt, description }) =>
  button(
    "Release",
    () =>
      ask({
        title: halt ? "Let the fleet work again?" : `Release ${name}?`,
        verb: "Release",
        body: [h("p", sentence(description)), h("p.muted", "Whatever waits for it goes on at once.")],
        submit: () => post(path`/v1/holds/${name}/release`).then(() => "Released."),
      }),
    { "aria-label": `Release ${name}` },
  );

/** @param {Hold} hold @param {Me} me */
export function holdRow(hold, me) {
  const { name, reason, description, room, bot, rule, tool, by, placed } = hold;
  return row(name, {
    title: reason || sentence(description),
    below: meta(
      `for ${bot ?? room ?? "the whole fleet"}`,
      rule && `the rule ${rule}`,
      tool && `the tool ${tool}`,
      `by ${by}`,
      when(placed),
    ),
    end: me.is_approver && releaseButton(hold),
  });
}

export async function placeHold() {
  /** @type {Roster} */
  const { rooms, bots } = await get("/v1/fleet");
  /** @type {(kind: string, members: Roster["bots"]) => [string, string][]} */
  const scopes = (kind, members) => members.map(({ name }) => [`${kind} ${name}`, `The ${kind} ${name}`]);
  ask({
    title: "Place a hold",
    verb: "Place hold",
    body: [
      field("Reason", input("reason", { required: true, placeholder: "No merges until the check is fixed" })),
      field(
        "For",
        select("scope", [["", "The whole fleet"], ...scopes("room", rooms), ...scopes("bot", bots)]),
      ),
      h("div.pair", field("Only this rule", input("rule")), field("Only this tool", input("tool"))),
      h(
        "p.muted",
        "Calls that match the rule or tool wait for the release. With neither, every call with outside effects needs approval.",
      ),
    ],
    async submit(value) {
      const [kind, name] = value("scope").split(" ");
      const narrowed = { rule: value("rule") || undefined, tool: value("tool") || undefined };
      await post("/v1/holds", { reason: value("reason"), ...narrowed, ...(kind && { [kind]: name }) });
      return "The hold is in force.";
    },
  });
}

export const haltFleet = () =>
  ask({
    title: "Stop the whole fleet?",
    verb: "Stop everything",
    danger: true,
    body: [
      h("p", "Every answer, task and job that is under way ends for good, and each thread is told."),
      h(
        "p",
        "Reminders, people's tasks and whatever has not begun are kept. They wait, with any new message, until you release the halt on this page.",
      ),
    ],
    submit: () => post("/v1/stop").then(() => "The fleet is halted."),
  });
