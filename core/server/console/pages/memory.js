// What the bots know, layer by layer, every change to it, and a search of all that they can recall.

import { get, path, post, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { diffWords } from "../ui/exact.js";
import { ask, button, field, input, select, textarea, valuesOf } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { LAYERS, marks, revisionMeta } from "../ui/memory.js";
import { changed, pager, paging } from "../ui/paging.js";
import { avatar, badge, empty, header, meta, row, rows, tabs } from "../ui/parts.js";

/** @import { Hit, Memory, Revision, Roster } from "../lib/types.js" */

/** @type {Record<string, [string, string]>} */
const NOTHING = {
  core: [
    "No core facts yet",
    "These are in a bot's every prompt. Tell a bot to remember something, or add it here.",
  ],
  log: ["The log is empty", "Dated notes, and core facts that were retired to make room, show here."],
  scratch: ["The scratchpad is empty", "What a bot notes here expires by itself."],
  changes: ["No changes yet", "Nothing is rewritten unseen: every change shows here, with who made it."],
  search: ["Nothing found", "This looks through memory, past conversations and the bots' files."],
};

/** @param {import("../lib/page.js").Visit} visit */
export function memoryPage(visit) {
  const [bot] = visit.parts;
  const query = visit.query.get("query") ?? "";
  const shown = query ? "search" : (visit.query.get("show") ?? "core");

  /** @returns {Promise<{ memories?: Memory[], changes?: Revision[], hits?: Hit[] }>} */
  function list() {
    if (query) return get("/v1/memory/search", { bot, query });
    if (shown === "changes") return get("/v1/memory/changes", { bot, ...paging(visit) });
    return get("/v1/memory", { bot, layer: shown, ...paging(visit) });
  }

  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function search(event) {
    event.preventDefault();
    location.hash = changed(visit, { query: valuesOf(event.currentTarget)("query").trim() });
  }

  /** @param {string} name */
  const choose = (name) =>
    (location.hash = withQuery(path`#/memory/${name}`, { show: visit.query.get("show"), query }));

  return page({
    title: "Memory",
    watch: ["memory"],
    /** @returns {Promise<[Roster, Awaited<ReturnType<typeof list>>]>} */
    load: () => Promise.all([get("/v1/fleet"), list()]),
    draw([fleet, { memories = [], changes = [], hits = [] }]) {
      const bots = fleet.bots.map(({ name }) => name);
      const items = [...memories.map(memoryRow), ...changes.map(changeRow), ...hits.map(hitRow)];
      const [title = "Nothing here", hint] = NOTHING[shown] ?? [];
      return [
        header(
          "Memory",
          "What each bot knows, and how it came to know it.",
          select("bot", [["", "All bots"], ...bots], bot, {
            "aria-label": "Filter by bot",
            onchange: (event) => choose(event.currentTarget.value),
          }),
          button([icon("plus"), "Add memory"], () => addMemory(bots, bot, shown), { class: "primary" }),
        ),
        h(
          "div.actions",
          tabs(
            "Layers",
            [...LAYERS, ["changes", "Changes"]].map(([name = "", label]) => [
              label,
              changed(visit, { show: name, query: null }),
              name === shown,
            ]),
          ),
          h(
            "form.finder",
            { role: "search", onsubmit: search },
            input("query", {
              type: "search",
              value: query,
              placeholder: "Search all that is remembered",
              "aria-label": "Search memory",
            }),
          ),
        ),
        items.length ? rows(items) : empty("memory", title, hint),
        pager(visit, [...memories, ...changes]),
      ];
    },
  });
}

/** @param {string} bot @param {number} id */
const entryHref = (bot, id) => path`#/memory/${bot}/${id}`;

/** @param {Memory} memory */
function memoryRow(memory) {
  const { id, bot, text, updated, expires } = memory;
  return row(id, {
    href: entryHref(bot, id),
    lead: avatar(bot),
    title: h("span.clamp.regular", text),
    below: meta(bot, when(updated), expires && ["expires ", when(expires)], ...marks(memory)),
  });
}

/** @param {Revision} revision */
function changeRow(revision) {
  const { id, bot, memory, diff } = revision;
  return row(id, {
    href: entryHref(bot, memory),
    lead: avatar(bot),
    title: diffWords(diff),
    below: revisionMeta(revision, bot),
  });
}

/** @param {Hit} hit @param {number} index */
const hitRow = ({ kind, id, bot, from, text, time }, index) =>
  row(index, {
    href: kind === "memory" && bot ? entryHref(bot, id) : undefined,
    title: h("span.clamp.regular", text),
    below: meta(bot, from, when(time)),
    end: badge("plain", kind),
  });

/** @param {string[]} bots @param {string | undefined} bot @param {string} layer */
const addMemory = (bots, bot, layer) =>
  ask({
    title: "Add to a bot's memory",
    verb: "Remember",
    body: [
      field("Text", textarea("text", "", { required: true })),
      h("div.pair", field("Bot", select("bot", bots, bot)), field("Layer", select("layer", LAYERS, layer))),
    ],
    submit: (value) =>
      post("/v1/memory", { bot: value("bot"), layer: value("layer"), text: value("text") }).then(
        () => "Remembered.",
      ),
  });
