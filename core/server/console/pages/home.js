// What needs a person comes first. Beside it: the budget, and what the fleet is doing.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { coded, count, money, when } from "../lib/format.js";
import { NEEDS_WATCH, countNeeds, isSpent, loadNeeds } from "../lib/needs.js";
import { page } from "../lib/page.js";
import { allowanceRow, approvalCard } from "../ui/approvals.js";
import { action, button } from "../ui/forms.js";
import { haltFleet, holdRow, placeHold } from "../ui/holds.js";
import { icon } from "../ui/icons.js";
import {
  avatar,
  badge,
  empty,
  figure,
  folded,
  gauge,
  header,
  meta,
  notice,
  row,
  rows,
  section,
  state,
} from "../ui/parts.js";
import { runRow } from "../ui/runs.js";
import { askRow } from "../ui/secrets.js";
import { draftRow } from "../ui/skills.js";
import { due } from "../ui/tasks.js";

/** @import { Needs } from "../lib/needs.js" */
/** @import { Allowance, Me, Run, Screen, Spend, Status, Task } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export const homePage = ({ me }) =>
  page({
    title: "Home",
    watch: [...NEEDS_WATCH, "run"],
    /** @returns {Promise<[Needs, { runs: Run[] }, { allowances: Allowance[] }]>} */
    load: () => Promise.all([loadNeeds(me), get("/v1/runs", { limit: 5 }), get("/v1/allowances")]),
    draw([needs, { runs }, { allowances }]) {
      const [open, waiting] = [countNeeds(needs), needed(needs, me).filter(Boolean)];
      return [
        header(
          open ? `${count(open, "thing")} ${open === 1 ? "needs" : "need"} you` : "Nothing needs you",
          doing(needs.status),
          action([icon("pause"), "Place a hold"], placeHold),
          me.role === "admin" && button([icon("stop"), "Stop all"], haltFleet, { class: "danger" }),
        ),
        h(
          "div.split",
          h(
            "div.stack",
            waiting.length
              ? waiting
              : empty(
                  "check",
                  "All clear",
                  "Approvals, overdue tasks and broken connections show here. Meanwhile, you could ",
                  h("a", { href: "#/chat" }, "talk to a bot"),
                  ".",
                ),
          ),
          h(
            "div.stack",
            section("Budget", budget(needs.spend)),
            runs.length > 0 && section("Latest runs", h("div.brief", rows(runs.map(runRow)))),
            allowances.length > 0 &&
              section("Always approved", rows(allowances.map((allowance) => allowanceRow(allowance, me)))),
            connections(needs.status),
          ),
        ),
      ];
    },
  });

/** @param {Needs} needs @param {Me} me */
function needed({ approvals, holds, drafts, asks, screens, tasks, missed, broken, spend }, me) {
  const list = (/** @type {string} */ title, /** @type {Node[]} */ items) =>
    items.length > 0 && section(title, rows(items));
  return [
    isSpent(spend) &&
      notice("bad", "The budget is used up. Events are kept, and work goes on when it renews or is raised."),
    approvals.length > 0 &&
      section(
        "Approvals",
        h(
          "div.stack",
          approvals.map((approval) => approvalCard(approval, me)),
        ),
      ),
    list("Bots are waiting for you", [
      ...screens.map(screenRow),
      ...asks.map(askRow),
      ...drafts.map(draftRow),
    ]),
    list(
      "Broken",
      broken.map(([what, problem], index) =>
        row(index, { title: what, below: h("small.muted.plain-text", problem) }),
      ),
    ),
    list(
      "Holds",
      holds.map((hold) => holdRow(hold, me)),
    ),
    list("Overdue, or yours", [...tasks, ...missed].map(taskRow)),
  ];
}

/** @param {Status} status */
function doing({ running, queued, waiting }) {
  const busy = Object.entries({ running, queued, waiting }).filter(([, amount]) => amount > 0);
  return busy.length
    ? `Right now: ${busy.map(([word, amount]) => `${amount} ${word}`).join(", ")}.`
    : "The fleet is idle, which costs nothing.";
}

/** @param {Spend} spend */
const budget = ({ today, per_day, month, per_month }) =>
  figure(
    "Today",
    [money(today), h("small", ` of ${money(per_day)}`)],
    gauge("Today's budget used", today, per_day),
    meta(
      h(
        "a",
        { href: "#/spending?period=month" },
        `${money(month)}${per_month === null ? "" : ` of ${money(per_month)}`} this month`,
      ),
    ),
  );

/** @param {Status} status */
function connections({ connections, notes }) {
  const items = connections.map(({ name, live, problem }) =>
    row(name, {
      title: name,
      end: live
        ? badge("good", "connected")
        : problem
          ? badge("bad", "down")
          : badge("plain", "not connected"),
    }),
  );
  return [
    items.length > 0 && section("Connections", rows(items)),
    notes.length > 0 &&
      folded(
        `${count(notes.length, "note")} on the fleet`,
        rows(notes.map((note) => h("li.row", h("small.grow", coded(note))))),
      ),
  ];
}

/** @param {Screen} screen */
const screenRow = ({ bot, wanted }) =>
  row(`screen ${bot}`, {
    lead: avatar(bot),
    title: `${bot} wants you at its screen`,
    below: meta(wanted),
    end: h("a.button", { href: path`#/screens/${bot}` }, "Open"),
  });

/** @param {Task} task */
const taskRow = (task) =>
  row(task.id, {
    href: `#/board/${task.id}`,
    lead: avatar(task.owner),
    title: h("span.clamp", task.goal),
    below: meta(task.owner, task.ended ? ["was due ", when(task.deadline)] : due(task)),
    end: state(task.state),
  });
