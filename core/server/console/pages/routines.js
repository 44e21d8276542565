import { get } from "../lib/api.js";
import { page } from "../lib/page.js";
import { empty, header, rows } from "../ui/parts.js";
import { routineRow } from "../ui/routines.js";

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
            "Add one on a bot's page, or ask a bot that may make them: “every weekday at nine, sum up what changed”.",
          ),
    ],
  });
