import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { page } from "../lib/page.js";
import { filter, pager, paging } from "../ui/paging.js";
import { empty, header, rows } from "../ui/parts.js";
import { runRow } from "../ui/runs.js";

/** @import { Roster, Run } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export const runsPage = (visit) =>
  page({
    title: "Runs",
    watch: ["run"],
    /** @returns {Promise<[{ runs: Run[] }, Roster]>} */
    load: () =>
      Promise.all([get("/v1/runs", { bot: visit.query.get("bot"), ...paging(visit) }), get("/v1/fleet")]),
    draw: ([{ runs }, { bots }]) => [
      header(
        "Runs",
        "Each time a bot woke: why, what it did, and what it cost.",
        filter(
          visit,
          "bot",
          "All bots",
          bots.map((bot) => bot.name),
        ),
      ),
      runs.length
        ? rows(runs.map(runRow))
        : empty(
            "runs",
            "No runs here",
            "An idle fleet calls no model. ",
            h("a", { href: "#/chat" }, "Write to a bot"),
            " and its run will show here.",
          ),
      pager(visit, runs),
    ],
  });
