// The rooms and bots, with the threads of the one that is open.

import { path } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { chatHref } from "../../ui/links.js";
import { avatar } from "../../ui/parts.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { Member, Roster, Thread } from "../../lib/types.js" */

/**
 * @param {Roster} fleet
 * @param {{ threads: Thread[], finder: Child, more: Child }} listed The threads, and what stands above and below them.
 * @param {string} to
 * @param {string} open
 */
export function roster({ rooms, bots }, { threads, finder, more }, to, open) {
  const isGone = ![...rooms, ...bots].some(({ name }) => name === to);
  const others = threads.filter(({ thread }) => thread !== "main");
  /** @param {Member} member */
  const item = ({ name, description, bots }) =>
    h(
      "li",
      { key: name },
      h(
        "a.member",
        { href: path`#/chat/${name}`, "aria-current": name === to && open === "main" && "true" },
        avatar(name, bots && "#"),
        h("span.grow", h("span.strong", name), h("small", bots?.join(", ") ?? description)),
      ),
      name === to && finder,
      name === to &&
        others.map(({ thread, title }) =>
          h(
            "a.topic",
            { key: thread, href: chatHref(name, thread), "aria-current": thread === open && "true" },
            title || thread,
          ),
        ),
      name === to && more,
    );
  const group = (/** @type {string} */ title, /** @type {Member[]} */ members) =>
    members.length > 0 && [h("h2", title), h("ul", members.map(item))];
  return h(
    "nav.roster",
    { "aria-label": "Chats" },
    group("Rooms", rooms),
    group("Bots", bots),
    group("Deleted", isGone ? [{ name: to }] : []),
  );
}
