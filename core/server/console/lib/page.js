// What a page is, and how it is kept up to date.

import { problem } from "../ui/parts.js";
import { Refusal, reason } from "./api.js";
import { patch } from "./dom.js";
import { paced } from "./live.js";

/** @import { Child } from "./dom.js" */
/** @import { Activity, Me } from "./types.js" */

/**
 * @typedef {object} Visit One stay at one address.
 * @property {string[]} parts What follows the page's name in the address.
 * @property {URLSearchParams} query
 * @property {Me} me
 * @property {() => void} reload Loads and draws again.
 * @property {() => void} redraw Draws again from what was loaded.
 * @property {AbortSignal} signal Ends with the visit.
 */

/**
 * @template T
 * @typedef {object} Page
 * @property {string} title
 * @property {string[]} watch The types of event, and the topics of `changed` events, that make it load again.
 * @property {() => Promise<T>} load
 * @property {(data: T) => Child} draw
 * @property {(event: Activity) => void} [hear]
 * @property {(root: HTMLElement) => void} [drawn]
 */

/** A busy fleet sends hundreds of events a second. */
const RELOAD_PAUSE_MS = 300;

/** Ties `draw`'s type to `load`'s. @template T @param {Page<T>} definition */
export const page = (definition) => definition;

/**
 * Shows a page in `root` until `place.signal` ends it. What was there stays until the first load is done.
 * @param {HTMLElement} root
 * @param {(visit: Visit) => Page<any>} open
 * @param {Omit<Visit, "reload" | "redraw">} place
 * @param {() => void} onShown
 */
export function show(root, open, place, onShown) {
  /** @type {unknown} */
  let data;
  /** @type {Child} */
  let trouble;
  let [shown, frame] = [false, 0];

  function draw() {
    if (place.signal.aborted || (data === undefined && !trouble)) return;
    if (!shown) root.replaceChildren();
    patch(root, [trouble, data !== undefined && current.draw(data)]);
    if (!shown) onShown();
    shown = true;
    current.drawn?.(root);
  }

  const reload = paced(async () => {
    if (place.signal.aborted) return;
    try {
      [data, trouble] = [await current.load(), null];
    } catch (error) {
      if (!(error instanceof Refusal)) reportError(error);
      // What was loaded is still worth reading during an outage, but not once it is gone or forbidden.
      if (error instanceof Refusal && [403, 404].includes(error.status)) data = undefined;
      trouble = problem(reason(error), reload);
    }
    draw();
  }, RELOAD_PAUSE_MS);

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  const current = open({ ...place, reload, redraw });
  reload();
  return {
    title: current.title,
    reload,
    /** @param {Activity} event */
    hear(event) {
      current.hear?.(event);
      if (concerns(event, current.watch)) reload();
    },
  };
}

/** @param {Activity} event @param {string[]} watch */
export const concerns = (event, watch) => event.type === "gap" || watch.includes(event.topic ?? event.type);
