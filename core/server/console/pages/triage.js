// What triage has advised. A correction becomes an example.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { attempt, select } from "../ui/forms.js";
import { runLink } from "../ui/links.js";
import { empty, header, meta, row, rows } from "../ui/parts.js";

/** @import { Advice } from "../lib/types.js" */

export const triagePage = () =>
  page({
    title: "Triage",
    watch: ["run"],
    /** @returns {Promise<{ advice: Advice[] }>} */
    load: () => get("/v1/triage/advice", { limit: 100 }),
    draw: ({ advice }) => [
      header(
        "Triage",
        "The small decisions that come before a bot is woken. Correct one, and it becomes an example.",
      ),
      advice.length
        ? rows(advice.map(adviceRow))
        : empty(
            "triage",
            "No advice yet",
            "With ",
            h("code", "triage"),
            " in fleet.yaml, each decision shows here.",
          ),
    ],
  });

/** @param {Advice} advice */
const adviceRow = ({ id, time, run, verdict, followed, subject, text, choices, corrected }) =>
  row(id, {
    title: h("span.clamp", text || "A message that is no longer kept"),
    below: meta(`advised ${verdict}`, !followed && "not followed", subject, when(time), runLink(run)),
    end:
      choices.length > 0 &&
      select("choice", [["", "Not corrected"], ...choices], corrected ?? "", {
        "aria-label": `What advice ${id} should have been`,
        onchange: ({ currentTarget: menu }) =>
          attempt(menu, async () => {
            await post(`/v1/triage/advice/${id}/correction`, { choice: menu.value || undefined });
            return menu.value ? `It is now an example of ${menu.value}.` : "The correction is taken back.";
          }),
      }),
  });
