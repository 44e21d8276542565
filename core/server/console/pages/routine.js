// One routine: each time it fired, and what it made of each event.

import { Refusal, call, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { coded, exactly, number, when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { action, ask, button } from "../ui/forms.js";
import { runLink } from "../ui/links.js";
import { changed, pager, paging } from "../ui/paging.js";
import { back, empty, facts, header, meta, row, rows, state, tabs, who } from "../ui/parts.js";
import { eventRow, routineActions, routineState } from "../ui/routines.js";
import { editRoutine, removeRoutine } from "./bots/routine-form.js";

/** @import { Decision, Firing, Routine } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export function routinePage(visit) {
  const [bot = "", name = ""] = visit.parts;
  const route = path`/v1/routines/${bot}/${name}`;
  const list = visit.query.get("show") === "events" ? "events" : "history";

  async function load() {
    /** @type {[{ routines: Routine[] }, { history?: Firing[], events?: Decision[] }]} */
    const [{ routines }, { history = [], events = [] }] = await Promise.all([
      get("/v1/routines"),
      get(`${route}/${list}`, paging(visit)),
    ]);
    const routine = routines.find((routine) => routine.bot === bot && routine.name === name);
    if (!routine) throw new Refusal(404, "there is no such routine");
    return { routine, history, events };
  }

  const remove = () =>
    ask({
      title: `Delete ${name}?`,
      verb: "Delete",
      danger: true,
      body: h("p", "It will not fire again. This cannot be undone."),
      submit: () => call("DELETE", route).then(() => ((location.hash = "#/routines"), `${name} is deleted.`)),
    });

  return page({
    title: name,
    watch: ["run", "bots"],
    load,
    draw: ({ routine, history, events }) => [
      back("#/routines", "Routines"),
      header([`${name} `, routineState(routine)], routine.on, [
        routineActions(routine),
        routine.made_by && button("Delete", remove, { class: "danger" }),
        !routine.made_by &&
          visit.me.role === "admin" && [
            action("Remove", () => removeRoutine(bot, name), { class: "danger" }),
            action("Edit", () => editRoutine(bot, visit.me, name), { class: "primary" }),
          ],
      ]),
      tabs("Lists", [
        ["Firings", changed(visit, { show: null }), list === "history"],
        ["Events", changed(visit, { show: "events" }), list === "events"],
      ]),
      h(
        "div.split",
        h(
          "div.stack",
          history.length + events.length > 0
            ? rows([...history.map(firingRow), ...events.map(eventRow)])
            : list === "history"
              ? empty("clock", "It has not fired yet", "“Run now” tries it without waiting.")
              : empty(
                  "clock",
                  "No events",
                  "Each event that reaches this routine shows here, with the reason why it did or did not wake the bot.",
                ),
          pager(visit, [...history, ...events]),
        ),
        h(
          "div.card.padded",
          facts({
            Bot: who(bot),
            Made: routine.made_by ? `in a chat, by ${routine.made_by}` : "in the bot's definition",
            "Only if": routine.when && h("code", routine.when),
            Paused: routine.paused,
            Next: routine.next.length > 0 && routine.next.map((time) => h("div", exactly(time))),
            Events: Object.entries(routine.events)
              .map(([outcome, amount]) => `${number(amount)} ${outcome}`)
              .join(", "),
          }),
        ),
      ),
    ],
  });
}

/** @param {Firing} firing */
const firingRow = ({ id, time, why, result, run, state: name }) =>
  row(id, {
    title: coded(why),
    below: [result && h("p.clamp", result), meta(when(time), runLink(run))],
    end: state(name),
  });
