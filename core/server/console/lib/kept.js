// What has been typed and not yet sent. It outlasts a reload, and goes with the tab or the session.

import { session } from "./api.js";

session.addEventListener("ended", () => sessionStorage.clear());

const keyOf = (/** @type {string} */ name) => `${session.person}/${name}`;

/** @param {string} name @returns {any} */
export const kept = (name) => JSON.parse(sessionStorage.getItem(keyOf(name)) ?? "null");

/** @param {string} name @param {unknown} value `null` forgets it. */
export function keep(name, value) {
  // Removed first, so that an older text does not stand in for one that is too long to keep.
  sessionStorage.removeItem(keyOf(name));
  try {
    if (value !== null) sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // It is still in the page.
  }
}
