// Bots and rooms on the left, and one thread with its answers as they stream.

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { page } from "../lib/page.js";
import { approvalCard } from "../ui/approvals.js";
import { action, randomId } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { chatHref, chatOwner } from "../ui/links.js";
import { Growing, search } from "../ui/paging.js";
import { avatar, badge, empty, notice } from "../ui/parts.js";
import { composer } from "./chat/composer.js";
import { draftItem, messageItem } from "./chat/messages.js";
import { roster } from "./chat/roster.js";
import { Transcript } from "./chat/transcript.js";

/** @import { Approval, Member, Place, Roster, Thread } from "../lib/types.js" */

/** How many messages are drawn at first, and how many more at each click. */
const SHOWN = 100;
const THREADS = 30;
/** With fewer threads than this there is nothing to search for. */
const FEW_THREADS = 5;
/** Whoever has scrolled up further than this many pixels is reading, and is not moved. */
const NEAR_THE_END = 60;

/** @param {import("../lib/page.js").Visit} visit */
export function chatPage(visit) {
  const [named, thread = "main"] = visit.parts;
  let to = named ?? visit.query.get("with") ?? "";
  let [shown, following, focused] = [SHOWN, true, false];
  /** @type {string | undefined} */
  let read;
  const [transcript, listed, wanted] = [
    new Transcript(),
    new Growing(visit, THREADS),
    search(visit, "Search threads"),
  ];
  const isHere = (/** @type {Partial<Place>} */ place) =>
    place.platform === "api" &&
    place.to === to &&
    place.thread === thread &&
    (place.person ?? undefined) === chatOwner(visit.me);

  async function load() {
    /** @type {Roster} */
    const fleet = await get("/v1/fleet");
    to ||= [...fleet.rooms, ...fleet.bots][0]?.name ?? "";
    if (!to) return null;
    /** @type {[Thread[], { approvals: Approval[] }, string]} */
    const [threads, { approvals }, owner] = await Promise.all([
      listed.load("/v1/threads", { to, q: wanted.text }, "threads", "position"),
      get("/v1/approvals"),
      transcript.read(to, thread),
    ]);
    if (named && [...fleet.rooms, ...fleet.bots].some(({ name }) => name === to)) await markRead();
    // Whoever asked for the work may say no here, even if the approval was asked for elsewhere.
    const mine = approvals.filter(
      ({ place, run }) => isHere(place) || transcript.working.some((work) => work.run === run),
    );
    return { fleet, threads, owner, approvals: mine };
  }

  /** News that stays unread is sent on to the person's DM, so a hidden tab reads none. */
  async function markRead() {
    const newest = transcript.messages().at(-1)?.id;
    if (document.hidden || newest === read) return;
    await post("/v1/inbox/read", { to, thread });
    read = newest;
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function draw(data) {
    if (!data) return empty("chat", "There is nobody to talk to", "Add a bot to the fleet first.");
    const { fleet, threads, owner, approvals } = data;
    const member = [...fleet.rooms, ...fleet.bots].find(({ name }) => name === to);
    // An approval's card says all that its notice does.
    const messages = transcript
      .messages()
      .filter(({ id }) => !approvals.some((approval) => approval.message === id));
    const stop = () => post("/v1/messages", { to, thread, text: "!stop answer" });
    const finder = (wanted.text || threads.length >= FEW_THREADS) && wanted.box();
    const log = h(
      "div.log",
      {
        role: "log",
        tabindex: 0,
        "aria-label": "Messages",
        onscroll: ({ currentTarget: log }) =>
          (following = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_THE_END),
      },
      messages.length > shown &&
        h("button.earlier", { onclick: () => ((shown += SHOWN), visit.redraw()) }, "Show earlier messages"),
      member && !messages.length && welcome(member),
      messages.slice(-shown).map(messageItem),
      transcript.drafts().map(draftItem),
      approvals.map((approval) => approvalCard(approval, visit.me)),
    );
    return h(
      "div.chat",
      { class: named && "chosen" },
      roster(fleet, { threads, finder, more: listed.more("Older threads") }, to, thread),
      h(
        "div.thread",
        head(
          member ?? { name: to },
          owner,
          transcript.working.length > 0 && action([icon("stop"), "Stop"], stop),
        ),
        log,
        member
          ? composer(to, thread, () => ((following = true), visit.reload()), visit.redraw)
          : notice("plain", `${to} is deleted, so this can only be read.`),
      ),
    );
  }

  return page({
    title: named ? `Chat with ${named}` : "Chat",
    watch: ["run", "approvals", "bots"],
    load,
    draw,
    hear(event) {
      if (event.type === "message" && event.to === to) visit.reload();
      if (isHere(event) && transcript.skips(event)) visit.reload();
      else if ((isHere(event) || !event.platform) && transcript.hear(event)) visit.redraw();
    },
    drawn(root) {
      const log = root.querySelector(".log");
      if (log && following) log.scrollTop = log.scrollHeight;
      if (!focused && named && !matchMedia("(pointer: coarse)").matches)
        root.querySelector("textarea")?.focus();
      focused = true;
    },
  });
}

/** @param {Member} member @param {string} owner @param {import("../lib/dom.js").Child} stop */
function head({ name, description, bots }, owner, stop) {
  const holder = [
    badge("warn", icon("baton"), `${owner} holds the baton`),
    bots?.filter((bot) => bot !== owner).join(", "),
  ];
  return h(
    "header.thread-head",
    h(
      "a.button.quiet.to-roster",
      { href: path`#/chat?with=${name}`, "aria-label": "All chats" },
      icon("back"),
    ),
    avatar(name, bots && "#"),
    h("div.grow", h("h1", name), h("p.about", bots ? holder : description)),
    stop,
    h(
      "button",
      { "aria-label": "New thread", onclick: () => (location.hash = chatHref(name, randomId())) },
      icon("plus"),
      h("span.wide-only", "New thread"),
    ),
  );
}

/** @param {Member} member */
const welcome = ({ name, description, bots }) =>
  empty(
    "chat",
    `Start a thread with ${name}`,
    bots
      ? "One bot holds the baton and answers. It hands the baton on when another is better placed."
      : description,
    " Type ",
    h("code", "!help"),
    " for the commands, which cost nothing.",
  );
