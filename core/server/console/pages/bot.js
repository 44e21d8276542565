// One bot: the definition in force, where it comes from, and how it has changed.

import { call, get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { diffLines, verbatim } from "../ui/exact.js";
import { action, button } from "../ui/forms.js";
import { back, facts, folded, header, meta, notice, row, rows, section } from "../ui/parts.js";
import { deleteBot } from "./bots/delete.js";
import { duplicateBot, editBot, restoreBot } from "./bots/edit.js";
import { botState, botTitle, inForce } from "./bots/source.js";

/** @import { BotDetail, BotRevision } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export const botPage = ({ parts: [name = ""] }) =>
  page({
    title: name,
    watch: ["bots"],
    /** @returns {Promise<[BotDetail, { revisions: BotRevision[] }]>} */
    load: () => Promise.all([get(path`/v1/bots/${name}`), get(path`/v1/bots/${name}/history`)]),
    draw: ([bot, { revisions }]) => [
      back("#/bots", "Bots"),
      header(
        [`${botTitle(bot)} `, botState(bot)],
        bot.description,
        bot.in_force !== "deleted" && actions(bot),
      ),
      bot.file && bot.in_force !== "file" && overridden(bot),
      h(
        "div.split",
        h(
          "div.stack",
          bot.in_force !== "deleted" &&
            section(
              "Definition in force",
              h("div.card.padded.stack", meta(inForce(bot)), verbatim(bot.yaml)),
            ),
          revisions.length > 0 &&
            section("History", rows(revisions.map((revision, index) => revisionRow(bot, revision, index)))),
        ),
        bot.in_force !== "deleted" && section("Details", h("div.card.padded", details(bot))),
      ),
    ],
  });

/** @param {BotDetail} bot */
function actions(bot) {
  const { name, paused } = bot;
  const toggle = () =>
    post(path`/v1/bots/${name}/${paused ? "resume" : "pause"}`).then(
      () => `${name} is ${paused ? "back at work" : "paused"}.`,
    );
  return [
    button("Edit", () => editBot(bot), { class: "primary" }),
    action(paused ? "Resume" : "Pause", toggle),
    button("Duplicate", () => duplicateBot(bot)),
    action("Delete", () => deleteBot(name), { class: "danger" }),
  ];
}

/** @param {BotDetail} bot */
function overridden(bot) {
  const { file, file_changed, file_diff } = bot;
  const text = `${file} is not in force, because of a change that is kept in the store.${file_changed ? " The file has been edited since, to no effect." : ""}`;
  return notice(
    file_changed ? "warn" : "plain",
    [h("p", text), file_diff && folded("How they differ", diffLines(file_diff))],
    file_changed &&
      action("Keep this one", () =>
        call("PATCH", path`/v1/bots/${bot.name}`, { keep: true, version: bot.version }),
      ),
    action("Use the file", () => restoreBot(bot, "reset", `Go back to ${file}?`)),
  );
}

/** @param {BotDetail} bot */
const details = ({ name, kind, model, tools, rooms, platforms, routines, paused }) =>
  facts({
    Kind: kind,
    Model: model,
    Tools: tools.join(", "),
    Rooms: rooms.join(", "),
    Platforms: platforms.join(", "),
    Routines:
      routines.length > 0 &&
      routines.map((routine) => h("div", h("a", { href: path`#/routines/${name}/${routine}` }, routine))),
    Paused: paused && [`by ${paused.by} `, when(paused.since)],
    "See also": h(
      "div.actions",
      h("a", { href: path`#/chat/${name}` }, "Chat"),
      h("a", { href: path`#/runs?bot=${name}` }, "Runs"),
      h("a", { href: path`#/memory/${name}` }, "Memory"),
    ),
  });

/** @param {BotDetail} bot @param {BotRevision} revision @param {number} index Newest first. */
const revisionRow = (bot, { id, action: what, by, proposed_by, at, diff }, index) =>
  row(id, {
    title: `Revision ${id}: ${what}`,
    below: [
      meta(`by ${by}`, proposed_by && `proposed by ${proposed_by}`, when(at)),
      diff && folded("Diff", diffLines(diff)),
    ],
    end:
      index === 0
        ? action("Undo", () => restoreBot(bot, "undo", `Undo revision ${id}?`))
        : action("Restore", () => restoreBot(bot, "undo", `Go back to revision ${id}?`, id), {
            "aria-label": `Restore revision ${id}`,
          }),
  });
