// What needs a person comes first. Beside it: the budget, and what the fleet is doing.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { coded, count, money, when } from "../lib/format.js";
import { NEEDS_WATCH, countNeeds, loadNeeds } from "../lib/needs.js";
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
  row,
  rows,
  section,
  state,
} from "../ui/parts.js";
import { runRow } from "../ui/runs.js";
import { askRow } from "../ui/secrets.js";
import { draftRow } from "../ui/skills.js";
import { due } from "../ui/tasks.js";
import { firstSteps, loadSetup } from "./home/first-steps.js";
import { troubleNotice } from "./home/troubles.js";
import { changeBudget } from "./team/budget.js";

/** @import { Needs } from "../lib/needs.js" */
/** @import { Allowance, Me, Run, Screen, Spend, Status, Task } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export const homePage = ({ me }) =>
  page({
    title: "Home",
    watch: NEEDS_WATCH,
    async load() {
      /** @type {[Needs, { runs: Run[] }, { allowances: Allowance[] }, Spend]} */
      const [needs, { runs }, { allowances }, spend] = await Promise.all([
        loadNeeds(me),
        get("/v1/runs", { limit: 5 }),
        get("/v1/allowances"),
        get("/v1/spend"),
      ]);
      return {
        needs,
        runs,
        allowances,
        spend,
        setup: me.role === "admin" ? await loadSetup(runs, needs.status) : null,
      };
    },
    draw({ needs, runs, allowances, spend, setup }) {
      const [open, waiting] = [countNeeds(needs), needed(needs, me).filter(Boolean)];
      return [
        header(
          open ? `${count(open, "thing")} ${open === 1 ? "needs" : "need"} you` : "Nothing needs you",
          doing(needs.status),
          action([icon("pause"), "Place a hold"], placeHold),
          me.is_approver && button([icon("stop"), "Stop all"], haltFleet, { class: "danger" }),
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
                  "Approvals, your tasks and whatever stops work show here. Meanwhile, you could ",
                  h("a", { href: "#/chat" }, "talk to a bot"),
                  ".",
                ),
            setup && firstSteps(setup, runs),
          ),
          h(
            "div.stack",
            section(
              "Budget",
              budget(spend),
              me.role === "admin" && action("Change", changeBudget, { class: "quiet" }),
            ),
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
function needed({ approvals, holds, drafts, asks, screens, tasks, missed, status }, me) {
  const list = (/** @type {string} */ title, /** @type {Node[]} */ items) =>
    items.length > 0 && section(title, rows(items));
  return [
    status.troubles.length > 0 &&
      section(
        "Stopped or broken",
        h(
          "div.stack",
          status.troubles.map((trouble) => troubleNotice(trouble, holds, me)),
        ),
      ),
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
      "Holds",
      holds.filter((hold) => !hold.halt).map((hold) => holdRow(hold, me)),
    ),
    list("Overdue, or yours", [...tasks, ...missed].map(taskRow)),
  ];
}

/** @param {Status} status */
function doing({ running, queued, waiting, troubles }) {
  const busy = Object.entries({ running, queued, waiting }).filter(([, amount]) => amount > 0);
  return busy.length
    ? `Right now: ${busy.map(([word, amount]) => `${amount} ${word}`).join(", ")}.`
    : troubles.length
      ? "Nothing is running."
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
