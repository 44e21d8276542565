// Links between the console's pages.

import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";

/** @param {number | null | undefined} id */
export const runLink = (id) => (id ? h("a", { href: `#/runs/${id}` }, `run ${id}`) : null);

/** @param {number | null | undefined} id */
export const taskLink = (id) => (id ? h("a", { href: `#/board/${id}` }, `task ${id}`) : null);

/** @param {string} to @param {string} thread */
export const chatHref = (to, thread) => path`#/chat/${to}/${thread}`;

/** A member's chats have the same names as the admins'. @param {import("../lib/types.js").Me} me */
export const chatOwner = (me) => (me.role === "admin" ? undefined : me.person);

/**
 * Only one's own chats can be opened here. Any other place is named.
 * @param {import("../lib/types.js").Place} place
 * @param {import("../lib/types.js").Me} me
 */
export function placeLink({ platform, to, thread, person }, me) {
  if (platform === "task") return null;
  if (platform !== "api") return `${platform} ${to}`;
  if ((person ?? undefined) !== chatOwner(me)) return `${person ?? "the admins"} with ${to}`;
  return h("a", { href: chatHref(to, thread ?? "main") }, `chat with ${to}`);
}
