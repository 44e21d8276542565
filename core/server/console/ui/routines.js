import { path, post } from "../lib/api.js";
import { action } from "./forms.js";
import { state } from "./parts.js";

/** @import { Routine } from "../lib/types.js" */

/** @param {Routine} routine */
export const routineState = ({ paused, running }) => (paused ? state("paused") : running && state("running"));

/** @param {Routine} routine */
export function routineActions({ bot, name, paused }) {
  /** @type {(label: string, order: string, done: string) => Node} */
  const order = (label, order, done) =>
    action(label, () => post(path`/v1/routines/${bot}/${name}/${order}`).then(() => `${name} ${done}.`), {
      "aria-label": `${label}: ${name}`,
    });
  return [
    order("Run now", "run", "has started"),
    paused ? order("Resume", "resume", "is resumed") : order("Pause", "pause", "is paused"),
  ];
}
