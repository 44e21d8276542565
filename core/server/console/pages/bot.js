// One bot: the definition in force, where it comes from, and how it has changed.

import { call, get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { diffLines, verbatim } from "../ui/exact.js";
import { action, button } from "../ui/forms.js";
import { back, facts, folded, header, meta, notice, row, rows, section } from "../ui/parts.js";
import { routineRow } from "../ui/routines.js";
import { deleteBot } from "./bots/delete.js";
import { duplicateBot, editYaml, restoreBot } from "./bots/edit.js";
import { editBot } from "./bots/form.js";
import { editRoutine } from "./bots/routine-form.js";
import { botState, botTitle, inForce } from "./bots/source.js";

/** @import { BotDetail, BotRevision, Routine } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export const botPage = ({ parts: [name = ""], me }) =>
  page({
    title: name,
    watch: ["bots"],
    /** @returns {Promise<[BotDetail, { revisions: BotRevision[] }, { routines: Routine[] }]>} */
    load: () =>
      Promise.all([get(path`/v1/bots/${name}`), get(path`/v1/bots/${name}/history`), get("/v1/routines")]),
    draw: ([bot, { revisions }, { routines }]) => [
      back("#/bots", "Bots"),
      header(
        [`${botTitle(bot)} `, botState(bot)],
        bot.description,
        bot.in_force === "deleted"
          ? h("a.button", { href: path`#/chat/${name}` }, "Its conversations")
          : actions(bot),
      ),
      bot.file && bot.in_force !== "file" && overridden(bot),
      h(
        "div.split",
        h(
          "div.stack",
          bot.in_force !== "deleted" && [
            section("Instructions", h("p.card.padded.plain-text", bot.definition["instructions"])),
            section(
              "Routines",
              routines.some((routine) => routine.bot === bot.name)
                ? rows(routines.filter((routine) => routine.bot === bot.name).map(routineRow))
                : h("p.muted", "It works only when it is asked."),
              action("Add a routine", () => editRoutine(bot.name, me)),
            ),
            section(
              "Definition in force",
              h("div.card.padded.stack", meta(inForce(bot)), folded("As YAML", verbatim(bot.yaml))),
              button("Edit as YAML", () => editYaml(bot)),
            ),
          ],
          revisions.length > 0 &&
            section("History", rows(revisions.map((revision) => revisionRow(bot, revision, revisions)))),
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
    action("Edit", () => editBot(bot), { class: "primary" }),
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
const details = ({ name, kind, model, tools, rooms, platforms, paused }) =>
  facts({
    Kind: kind,
    Model: model,
    Tools: tools.join(", "),
    Rooms: rooms.join(", "),
    Platforms: platforms.join(", "),
    Paused: paused && [`by ${paused.by} `, when(paused.since)],
    "See also": h(
      "div.actions",
      h("a", { href: path`#/chat/${name}` }, "Chat"),
      h("a", { href: path`#/runs?bot=${name}` }, "Runs"),
      h("a", { href: path`#/memory/${name}` }, "Memory"),
    ),
  });

/** @param {BotDetail} bot @param {BotRevision} revision @param {BotRevision[]} all Newest first. */
function revisionRow(bot, revision, all) {
  const { id, action: what, by, proposed_by, at, diff } = revision;
  return row(id, {
    title: `Revision ${id}: ${what}`,
    below: [
      meta(`by ${by}`, proposed_by && `proposed by ${proposed_by}`, when(at)),
      diff && folded("Diff", diffLines(diff)),
    ],
    end: wayBack(bot, revision, all),
  });
}

/** None of these deletes the bot: only Delete does, which says what goes. @param {BotDetail} bot @param {BotRevision} revision @param {BotRevision[]} all */
function wayBack(bot, { id, action: what, in_force }, [latest, before]) {
  const restore = (/** @type {string} */ title, /** @type {number} */ to) => () =>
    restoreBot(bot, "undo", title, to);
  if (id !== latest?.id)
    return (
      in_force !== "deleted" &&
      action("Restore", restore(`Go back to revision ${id}?`, id), { "aria-label": `Restore revision ${id}` })
    );
  if (before ? before.in_force === "deleted" : !bot.file) return null;
  if (what === "undone" && before) return action("Redo", restore(`Redo revision ${before.id}?`, before.id));
  return action("Undo", () => restoreBot(bot, "undo", `Undo revision ${id}?`));
}
