// The frame: the side bar, the address, the keyboard, and the stream that keeps the page live.

import { call, get, session } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { follow, paced } from "../lib/live.js";
import { NEEDS_WATCH, loadNeeds, tally } from "../lib/needs.js";
import { concerns, page, show } from "../lib/page.js";
import { attempt, button, changes } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { badge, empty, header } from "../ui/parts.js";
import { openPalette } from "./palette.js";
import { placesFor } from "./places.js";
import { switchTheme } from "./theme.js";

/** @import { Place } from "./places.js" */

/** Ages and deadlines move, and connections drop, without an event. */
const TICK_MS = 30_000;
const NEEDS_PAUSE_MS = 1500;
/** How many places fit in a phone's bar. */
const ON_A_PHONE = 4;

/** @param {HTMLElement} app @param {import("../lib/types.js").Me} me @param {AbortSignal} signal */
export function openShell(app, me, signal) {
  const places = placesFor(me);
  const [side, main] = [h("aside.side"), h("main", { tabindex: -1 })];
  const offline = h("div.offline", { role: "status", hidden: true }, badge("warn", "Reconnecting…"));
  const signOut = () =>
    attempt(side, () => call("DELETE", "/v1/session").then(() => session.dispatchEvent(new Event("ended"))));
  const jump = () => openPalette(places, signOut);
  let visit = new AbortController();
  /** @type {ReturnType<typeof show> | undefined} */
  let shown;
  let [needs, unread] = [0, 0];

  function navigate() {
    const { name, parts, query } = address();
    const pages = places.find((place) => place.path === name)?.pages ?? [];
    const isFirst = !shown;
    visit.abort();
    visit = new AbortController();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    const place = { parts, query, me, signal: AbortSignal.any([signal, visit.signal]) };
    shown = show(main, pages[parts.length] ?? pages.at(-1) ?? missingPage, place, () => {
      main.scrollTop = 0;
      if (!isFirst) main.focus();
    });
    drawSide();
  }

  function drawSide() {
    document.title = `${needs ? `(${needs}) ` : ""}${shown?.title} · Baton`;
    const links = places.map((place, index) =>
      h(
        "a",
        {
          key: place.path,
          href: `#/${place.path}`,
          class: `${place.apart ? "apart" : ""} ${index < ON_A_PHONE ? "" : "lesser"}`,
          "aria-current": place.path === address().name && "page",
        },
        icon(place.icon),
        place.label,
        index === 0 && needs > 0 && h("span.count", needs),
        place.path === "inbox" && unread > 0 && h("span.count", unread),
      ),
    );
    /** @type {(label: string, symbol: "theme" | "leave", job: () => unknown) => Node} */
    const tool = (label, symbol, job) =>
      button(icon(symbol), job, { class: "quiet", "aria-label": label, title: label });
    patch(side, [
      h("div.brand", h("img", { src: "/console/icon.svg", alt: "", width: 24, height: 24 }), "Baton"),
      button([icon("search"), "Go to", h("kbd", "/")], jump, { class: "jump" }),
      h("nav", { "aria-label": "Pages" }, links, button([icon("more"), "More"], jump, { class: "more" })),
      h(
        "div.account",
        h("span.who.grow", { title: `${me.name}, ${me.role}` }, me.name),
        tool("Switch between light and dark", "theme", switchTheme),
        tool("Sign out", "leave", signOut),
      ),
    ]);
  }

  const recount = paced(async () => {
    // The home page loads them itself, and any page says so if the server cannot be reached.
    if (!signal.aborted && (address().name || document.hidden)) await loadNeeds(me).catch(() => null);
  }, NEEDS_PAUSE_MS);

  const countUnread = paced(async () => {
    if (signal.aborted) return;
    ({ unread } = await get("/v1/inbox", { limit: 1 }).catch(() => ({ unread })));
    drawSide();
  }, NEEDS_PAUSE_MS);

  /** People and their rights can be changed while they are signed in. */
  const knowMe = paced(async () => {
    if (!signal.aborted) Object.assign(me, await get("/v1/me").catch(() => null));
  }, NEEDS_PAUSE_MS);

  function refresh() {
    recount();
    countUnread();
    if (!document.hidden) shown?.reload();
  }

  app.replaceChildren(
    h(
      "div.shell",
      button("Skip to the page", () => main.focus(), { class: "skip" }),
      side,
      main,
      offline,
    ),
  );
  navigate();
  addEventListener("hashchange", navigate, { signal });
  addEventListener("keydown", shortcuts(places, jump), { signal });
  changes.addEventListener("done", refresh, { signal });
  tally.addEventListener(
    "counted",
    (event) => {
      needs = /** @type {CustomEvent<number>} */ (event).detail;
      drawSide();
    },
    { signal },
  );
  const tick = setInterval(refresh, TICK_MS);
  signal.addEventListener("abort", () => clearInterval(tick));
  follow(
    (event) => {
      shown?.hear(event);
      if (concerns(event, NEEDS_WATCH)) recount();
      if (concerns(event, ["bots"])) knowMe();
      if (concerns(event, ["inbox"])) countUnread();
    },
    (connected) => {
      offline.hidden = connected;
      // A stream does not say why it failed. If the session has ended, this finds out.
      if (!connected) get("/v1/me").catch(() => null);
    },
    signal,
  );
}

function address() {
  const [, route = "", query = ""] = /^#?\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  try {
    const [name = "", ...parts] = route.split("/").filter(Boolean).map(decodeURIComponent);
    return { name, parts, query: new URLSearchParams(query) };
  } catch {
    return { name: route, parts: [], query: new URLSearchParams() };
  }
}

/** @param {Place[]} places @param {() => void} jump */
function shortcuts(places, jump) {
  let last = "";
  return (/** @type {KeyboardEvent} */ event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    if (event.defaultPrevented || document.querySelector("dialog")) return;
    const typing = target instanceof Element && target.closest("input, textarea, select, [data-keep]");
    const plain = !typing && !ctrlKey && !metaKey && !altKey;
    const place = plain && last === "g" && places.find((place) => place.key === key);
    last = plain ? key : "";
    if (place) location.hash = `#/${place.path}`;
    else if ((plain && key === "/") || ((ctrlKey || metaKey) && key === "k")) jump();
    else return;
    event.preventDefault();
  };
}

const missingPage = () =>
  page({
    title: "No such page",
    watch: [],
    load: async () => null,
    draw: () => [
      header("No such page"),
      empty("search", "There is nothing for you at this address", h("a", { href: "#/" }, "Go home")),
    ],
  });
