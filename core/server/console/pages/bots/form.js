// A bot's everyday keys as a form. The rest of its definition stays as it is.

import { get, post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { checkbox, checkedIn, choices, field, filled, input, select, textarea } from "../../ui/forms.js";
import { capField, withDailyCap } from "../team/budget.js";
import { reviewed, setKeys } from "./edit.js";

/** @import { BotDetail, Keys, Settings } from "../../lib/types.js" */
/** @import { Values } from "../../ui/forms.js" */

/** @type {Record<string, string>} In the order in which they are offered. */
const TOOLS = {
  search: "Search the web",
  browse: "Read web pages",
  research: "Research with a panel",
  remember: "Remember facts",
  recall: "Search its memory",
  follow_up: "Set reminders",
  routines: "Make routines when asked",
  delegate: "Give tasks to other bots",
  board: "Manage the whole board",
  fleet: "Report on the fleet",
  configure: "Propose changes to bots",
  mail: "Draft e-mail",
  request: "Call web APIs",
  ask_secret: "Ask for a password or key",
  files: "Read and write files",
  shell: "Run commands",
  browser: "Use a browser",
  desktop: "Use a desktop",
  draft_skill: "Draft skills",
  mcp: "Use its MCP servers",
};

export async function createBot() {
  const name = field(
    "Name",
    input("name", { required: true, placeholder: "reviewer" }),
    "Lower-case letters, digits, - and _.",
  );
  reviewed("New bot", [name, await fields({})], (value, dry_run, form) =>
    post("/v1/bots", { set: { name: value("name"), ...filled(read({}, value, form)) }, dry_run }),
  );
}

/** @param {BotDetail} shown */
export async function editBot(shown) {
  const [bot, was] = [{ ...shown }, shown.definition];
  const same = (/** @type {unknown[]} */ ...values) =>
    new Set(values.map((it) => JSON.stringify(it ?? null))).size === 1;
  reviewed(`Edit ${bot.name}`, await fields(was), (value, dry_run, form) => {
    // Only what was changed here, so as not to undo what someone else has changed since.
    const changed = Object.entries(read(was, value, form)).filter(([key, now]) => !same(now, was[key]));
    return setKeys(bot, () => Object.fromEntries(changed), dry_run);
  });
}

/** @param {Keys} was */
async function fields(was) {
  /** @type {Settings} */
  const { models, tools } = await get("/v1/settings");
  const offered = [...new Set([...Object.keys(TOOLS), ...tools])].filter((tool) => tools.includes(tool));
  /** @type {[string, string][]} */
  const named = Object.entries(models).map(([key, name]) => [key, key === name ? key : `${key} (${name})`]);
  return [
    field(
      "Description",
      input("description", { value: was["description"] }),
      "One line, by which people and other bots know what to bring to it.",
    ),
    field(
      "Instructions",
      textarea("instructions", String(was["instructions"] ?? ""), { required: true, rows: 6 }),
    ),
    choices(
      "What it may do",
      "tools",
      offered.map((tool) => [tool, TOOLS[tool] ?? tool]),
      toolsOf(was),
    ),
    h(
      "div.pair",
      field("Model", select("model", named, was["model"] ?? "default")),
      capField("Its own cap for a day", "per_day", was["budget"], "none"),
    ),
    checkbox("open_to", "Guests may talk to it too, with tools that only read", {
      value: "anyone",
      checked: was["open_to"] === "anyone",
    }),
  ];
}

/** A key that is left empty is null, which removes it. @param {Keys} was @param {Values} value @param {HTMLFormElement} form */
function read(was, value, form) {
  const [had, checked] = [toolsOf(was), checkedIn(form, "tools")];
  const tools = [...new Set([...had.filter((tool) => checked.includes(tool)), ...checked])];
  return {
    description: value("description").trim() || null,
    instructions: value("instructions").trim(),
    tools: tools.length ? tools : null,
    model: value("model") === "default" && !was["model"] ? null : value("model") || null,
    budget: withDailyCap(was["budget"], value("per_day")) ?? null,
    open_to: value("open_to") || (was["open_to"] === "members" ? "members" : null),
  };
}

/** A file may spell a name more loosely. @param {Keys} definition @returns {string[]} */
const toolsOf = (definition) =>
  [definition["tools"] ?? []].flat().map((tool) => String(tool).toLowerCase().replaceAll("-", "_"));
