// One person's news from every bot and platform. What needs an answer comes first.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { page } from "../lib/page.js";
import { approvalCard } from "../ui/approvals.js";
import { action } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { placeLink } from "../ui/links.js";
import { changed, paging } from "../ui/paging.js";
import { badge, empty, header, meta, section } from "../ui/parts.js";
import { messageItem } from "./chat/messages.js";

/** @import { Approval, Inbox, InboxItem, Me } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export const inboxPage = (visit) =>
  page({
    title: "Inbox",
    watch: ["inbox", "approvals"],
    /** @returns {Promise<[Inbox, { approvals: Approval[] }]>} */
    load: () => Promise.all([get("/v1/inbox", paging(visit)), get("/v1/approvals")]),
    draw([{ items, unread, next }, { approvals }]) {
      /** @param {InboxItem} item */
      function card(item) {
        const approval = approvals.find(({ id }) => id === item.approval);
        return approval ? approvalCard(approval, visit.me) : newsCard(item, visit.me);
      }
      const list = (/** @type {string} */ title, /** @type {InboxItem[]} */ items) =>
        items.length > 0 && section(title, h("div.stack", items.map(card)));
      // What arrives after this was drawn has not been seen, and stays unread.
      const through = Math.max(...items.map(({ id }) => id));
      return [
        header(
          "Inbox",
          unread ? `${unread} unread.` : "Reports, reminders, failures and questions from all bots.",
          unread > 0 &&
            action([icon("check"), "Mark all as read"], () => post("/v1/inbox/read", { through })),
        ),
        items.length
          ? h(
              "div.stack",
              list(
                "Needs your answer",
                items.filter((item) => item.needs_answer),
              ),
              list(
                "News",
                items.filter((item) => !item.needs_answer),
              ),
            )
          : empty("inbox", "No news", "Whatever a bot has for you shows here, wherever it was posted."),
        h(
          "div.actions.end",
          visit.query.has("before") && h("a.button", { href: changed(visit, {}) }, "Newest"),
          next && h("a.button", { href: changed(visit, { before: next }) }, "Older"),
        ),
      ];
    },
  });

/** @param {InboxItem} item @param {Me} me */
const newsCard = ({ id, unread, place, message }, me) =>
  h(
    "div.news.card.padded",
    { key: `news ${id}`, class: unread && "unread" },
    messageItem(message),
    h(
      "div.actions",
      h("div.grow", meta(unread && badge("busy", "unread"), placeLink(place, me))),
      unread && action("Mark as read", () => post("/v1/inbox/read", { id }), { class: "quiet" }),
    ),
  );
