import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when, words } from "../lib/format.js";
import { verbatim } from "./exact.js";
import { action } from "./forms.js";
import { runLink } from "./links.js";
import { avatar, badge, folded, meta, row, state } from "./parts.js";

/** @import { Decision, Routine } from "../lib/types.js" */

/** @param {Routine} routine */
export const routineState = ({ paused, is_bot_paused, running }) =>
  is_bot_paused ? badge("warn", "its bot is paused") : paused ? state("paused") : running && state("running");

/** @param {Routine} routine */
export function routineActions({ bot, name, paused, is_bot_paused }) {
  /** @type {(label: string, order: string, done: string) => Node} */
  const order = (label, order, done) =>
    action(label, () => post(path`/v1/routines/${bot}/${name}/${order}`).then(() => `${name} ${done}.`), {
      "aria-label": `${label}: ${name}`,
    });
  return [
    !is_bot_paused && order("Run now", "run", "has started"),
    paused ? order("Resume", "resume", "is resumed") : order("Pause", "pause", "is paused"),
  ];
}

/** @param {Routine} routine */
export function routineRow(routine) {
  const { bot, name, on, made_by, last } = routine;
  const [next] = routine.next;
  return row(`${bot}/${name}`, {
    href: path`#/routines/${bot}/${name}`,
    lead: avatar(bot),
    title: [`${bot}/${name} `, routineState(routine)],
    below: meta(
      on,
      made_by && `made in a chat by ${made_by}`,
      next && ["next ", when(next)],
      last && [`last ${words(last.state)} `, when(last.time)],
    ),
    end: routineActions(routine),
  });
}

/** @param {Decision} decision @param {number} index */
export const eventRow = ({ id, time, event, body, outcome, why, run }, index) =>
  row(id ?? index, {
    title: h("span.clamp.mono.regular", event),
    below: [
      meta(when(time), why.replace("`when`", "the condition"), runLink(run)),
      folded("The event", verbatim(body)),
    ],
    end: state(outcome),
  });
