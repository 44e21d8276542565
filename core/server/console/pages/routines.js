import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { avatar, empty, header, meta, row, rows } from "../ui/parts.js";
import { routineActions, routineState } from "../ui/routines.js";

/** @import { Routine } from "../lib/types.js" */

export const routinesPage = () =>
  page({
    title: "Routines",
    watch: ["run", "bots"],
    /** @returns {Promise<{ routines: Routine[] }>} */
    load: () => get("/v1/routines"),
    draw: ({ routines }) => [
      header("Routines", "Work that starts on a schedule or on an event."),
      routines.length
        ? rows(routines.map(routineRow))
        : empty(
            "clock",
            "No routines yet",
            "Add ",
            h("code", "routines"),
            " to a bot's definition, or ask a bot that may schedule: “every weekday at nine, sum up what changed”.",
          ),
    ],
  });

/** @param {Routine} routine */
function routineRow(routine) {
  const {
    bot,
    name,
    on,
    paused,
    last,
    next: [next],
  } = routine;
  return row(`${bot}/${name}`, {
    href: path`#/routines/${bot}/${name}`,
    lead: avatar(bot),
    title: [`${bot}/${name} `, routineState(routine)],
    below: meta(
      on,
      !paused && next && ["next ", when(next)],
      last && [`last ${last.state} `, when(last.time)],
    ),
    end: routineActions(routine),
  });
}
