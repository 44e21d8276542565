// When a routine fires, as fields. They show its next times, or what its filter makes of past events.

import { post, reason } from "../../lib/api.js";
import { h, patch } from "../../lib/dom.js";
import { coded, exactly, sentence } from "../../lib/format.js";
import { paced } from "../../lib/live.js";
import { field, filled, input, select, valuesOf } from "../../ui/forms.js";
import { folded, rows } from "../../ui/parts.js";
import { eventRow } from "../../ui/routines.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { Decision, Keys, Roster, Settings } from "../../lib/types.js" */
/** @import { Values } from "../../ui/forms.js" */

const PREVIEW_PAUSE_MS = 400;
const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const OF_SCHEDULES = ["cron", "every", "at", "timezone", "missed"];
const OF_EVENTS = [
  "webhook",
  "messages",
  "mailbox",
  "holds",
  "after",
  "wait",
  "when",
  "batch",
  "changed",
  "triage",
];

/** @type {Record<string, [label: string, ...fields: string[]]>} */
const KINDS = {
  daily: ["Every day", "time", "timezone"],
  weekdays: ["Monday to Friday", "time", "timezone"],
  weekly: ["Once a week", "day", "time", "timezone"],
  every: ["At an interval", "every"],
  at: ["Once", "at", "timezone"],
  cron: ["By a cron expression", "cron", "timezone"],
  webhook: ["When a webhook is called", "webhook", "when"],
  messages: ["When someone writes in a room", "messages", "when"],
  other: ["As its YAML says"],
};

/** @param {Keys} was @param {Settings} settings @param {Roster} fleet */
export function timingFields(was, settings, fleet) {
  const [, minute = "0", hour = "9", day = ""] =
    /^(\d+) (\d+) \* \* (\*|1-5|[0-6])$/.exec(was["cron"] ?? "") ?? [];
  const byKey = ["cron", "every", "at", "webhook", "messages"].find((key) => key in was);
  const kind = day
    ? ({ "*": "daily", "1-5": "weekdays" }[day] ?? "weekly")
    : (byKey ?? (was["name"] ? "other" : "daily"));
  const kinds = Object.entries(KINDS).filter(([name]) => name !== "other" || kind === name);
  const typed = (/** @type {string} */ name, /** @type {string} */ placeholder) =>
    input(name, { value: was[name], placeholder });
  /** @type {Record<string, HTMLElement>} */
  const parts = {
    day: field(
      "Day",
      select(
        "day",
        DAYS.map((name, number) => [String(number), name]),
        kind === "weekly" ? day : "1",
      ),
    ),
    time: field(
      "Time",
      input("time", { type: "time", value: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` }),
    ),
    every: field("Interval", typed("every", "2h")),
    at: field("Date and time", typed("at", "2027-01-31 09:00")),
    cron: field("Expression", typed("cron", "0 9 1 * *")),
    timezone: field("Zone", typed("timezone", settings.timezone)),
    webhook: field(
      "Webhook",
      select("webhook", settings.webhooks, was["webhook"]),
      !settings.webhooks.length && "fleet.yaml has none.",
    ),
    messages: field(
      "Room",
      select(
        "messages",
        fleet.rooms.map((room) => room.name),
        was["messages"],
      ),
    ),
    when: field("Only if", typed("when", 'event.status == "failed"'), "Optional. Other events cost nothing."),
  };
  const shown = h("div.stack", { role: "status" });
  const show = (/** @type {string} */ chosen) =>
    Object.entries(parts).forEach(([name, part]) => (part.hidden = !KINDS[chosen]?.includes(name)));
  const look = paced(async () => {
    const form = shown.closest("form");
    if (form) patch(shown, await preview(timing(valuesOf(form))));
  }, PREVIEW_PAUSE_MS);
  show(kind);
  requestAnimationFrame(look);
  return h(
    "div.stack",
    { oninput: (event) => (show(valuesOf(event.target.form)("kind")), look()) },
    field(
      "When",
      select(
        "kind",
        kinds.map(([name, [label]]) => [name, label]),
        kind,
      ),
    ),
    h("div.pair", Object.values(parts)),
    shown,
  );
}

/** The routine `was`, with the timing that was chosen. @param {Keys} was @param {Values} value */
export function withTiming(was, value) {
  if (value("kind") === "other") return was;
  const isEvent = ["webhook", "messages"].includes(value("kind"));
  const kept = isEvent ? ["batch", "changed", "triage"] : ["missed"];
  const dropped = [...OF_SCHEDULES, ...OF_EVENTS].filter((key) => !kept.includes(key));
  return filled({ ...was, ...Object.fromEntries(dropped.map((key) => [key, null])), ...timing(value) });
}

/** @param {Values} value @returns {Keys} */
function timing(value) {
  const [, ...names] = KINDS[value("kind")] ?? [];
  const { time, day, ...keys } = Object.fromEntries(names.map((name) => [name, value(name).trim()]));
  const [hour, minute] = time?.split(":").map(Number) ?? [];
  const days = day ?? (value("kind") === "daily" ? "*" : "1-5");
  return filled({ ...keys, ...(time && { cron: `${minute} ${hour} * * ${days}` }) });
}

/** @param {Keys} sketch @returns {Promise<Child>} */
async function preview(sketch) {
  try {
    /** @type {{ next: string[], events: Decision[] }} */
    const { next, events } = await post("/v1/routine-previews", sketch);
    if (next.length) return h("p.muted", `Next, by your clock: ${next.map(exactly).join("; ")}.`);
    if (sketch["at"]) return h("p.refusal", "That time has passed.");
    if (!events.length)
      return (
        (sketch["webhook"] || sketch["messages"]) && h("p.muted", "There is no past event to try it on.")
      );
    const passed = events.filter((event) => event.outcome === "passes").length;
    return folded(
      `${passed} of the last ${events.length} events would set it off`,
      rows(events.map(eventRow)),
    );
  } catch (error) {
    return h("p.refusal", coded(sentence(reason(error))));
  }
}
