// Leads a fresh fleet's admin from a model to a first bot and a first platform.

import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { coded } from "../../lib/format.js";
import { action } from "../../ui/forms.js";
import { badge, row, rows, section } from "../../ui/parts.js";
import { createBot } from "../bots/form.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { Bot, Run, Settings, Status } from "../../lib/types.js" */
/** @typedef {{ settings: Settings, bots: Bot[] }} Setup */

/** A fleet that has done this much is not fresh. */
const SEASONED_RUNS = 50;

/** @param {Run[]} runs The latest. @param {Status} status @returns {Promise<Setup | null>} */
export async function loadSetup(runs, status) {
  if (status.connections.length > 0 || (runs[0]?.id ?? 0) > SEASONED_RUNS) return null;
  const [settings, { bots }] = await Promise.all([get("/v1/settings"), get("/v1/bots")]);
  return { settings, bots };
}

/** @param {Setup} setup @param {Run[]} runs The latest. */
export function firstSteps({ settings, bots }, runs) {
  const living = bots.filter((bot) => bot.in_force !== "deleted");
  const own = living.find((bot) => bot.in_force === "store");
  const model = settings.models["default"] ?? Object.values(settings.models)[0];
  /** @type {(title: string, how: string, isDone: boolean, start: Child) => Node} */
  const step = (title, how, isDone, start) =>
    row(title, { title, below: h("small.muted", coded(how)), end: isDone ? badge("good", "done") : start });
  return section(
    "First steps",
    rows([
      step(
        "Hear the model answer",
        `The fleet uses ${model ?? "no model yet"}. For another provider, start Baton with its key set, such as \`ANTHROPIC_API_KEY\`.`,
        runs.some((run) => run.state === "done"),
        h("a.button", { href: "#/chat" }, "Say hello"),
      ),
      step(
        "Make a bot of your own",
        "It needs only a name and instructions.",
        Boolean(own),
        action("New bot", createBot),
      ),
      step(
        "Bring it to where you talk",
        `In the fleet's folder, run \`baton connect slack ${(own ?? living[0])?.name ?? "NAME"}\`. It asks for the tokens, which the console never sees. It also takes matrix, discord, x and email.`,
        false,
        null,
      ),
    ]),
  );
}
