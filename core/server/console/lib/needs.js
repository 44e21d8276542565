// What needs a person. The home page shows it, and the side bar counts it.

import { get } from "./api.js";

/** @import { Approval, Hold, McpServer, Me, Screen, SecretAsk, SkillDraft, Spend, Status, Task } from "./types.js" */

/**
 * @typedef {object} Needs
 * @property {Approval[]} approvals
 * @property {Hold[]} holds
 * @property {SkillDraft[]} drafts
 * @property {SecretAsk[]} asks
 * @property {Screen[]} screens Those whose bot wants a person.
 * @property {Task[]} tasks Open ones that are overdue or the person's own.
 * @property {Task[]} missed Those that timed out lately.
 * @property {[what: string, problem: string][]} broken
 * @property {Status} status
 * @property {Spend} spend
 */

export const NEEDS_WATCH = ["approvals", "holds", "skills", "secrets", "screens", "task"];

/** Sends `counted`, with the count, whoever loaded them. */
export const tally = new EventTarget();

/** A task ends at its deadline, so most overdue ones are found among those that have ended. */
const MISSED_SHOWN_MS = 24 * 60 * 60 * 1000;
const RECENT_TASKS = 100;

/** @param {Me} me @returns {Promise<Needs>} */
export async function loadNeeds(me) {
  const asAdmin = (/** @type {string} */ route) => (me.role === "admin" ? get(route) : {});
  /**
   * @type {[{ approvals: Approval[] }, { holds: Hold[] }, { tasks: Task[] }, { tasks: Task[] }, Status, Spend,
   *   { drafts?: SkillDraft[] }, { asks?: SecretAsk[] }, { screens?: Screen[] }, { servers?: McpServer[] }]}
   */
  const [
    { approvals },
    { holds },
    open,
    recent,
    status,
    spend,
    { drafts = [] },
    { asks = [] },
    { screens = [] },
    { servers = [] },
  ] = await Promise.all([
    get("/v1/approvals"),
    get("/v1/holds"),
    get("/v1/tasks", { open: true }),
    get("/v1/tasks", { limit: RECENT_TASKS }),
    get("/v1/status"),
    get("/v1/spend"),
    asAdmin("/v1/skills"),
    asAdmin("/v1/secrets"),
    asAdmin("/v1/screens"),
    asAdmin("/v1/mcp"),
  ]);
  const since = Date.now() - MISSED_SHOWN_MS;
  const needs = {
    approvals,
    holds,
    drafts,
    asks,
    screens: screens.filter((screen) => screen.wanted),
    tasks: open.tasks.filter((task) => task.owner === me.person || Date.parse(task.deadline) < Date.now()),
    missed: recent.tasks.filter((task) => task.state === "timed_out" && Date.parse(task.deadline) > since),
    broken: broken(status, servers),
    status,
    spend,
  };
  tally.dispatchEvent(new CustomEvent("counted", { detail: countNeeds(needs) }));
  return needs;
}

/** What a person can settle now. @param {Needs} needs */
export const countNeeds = ({ approvals, drafts, asks, screens, tasks, broken, spend }) =>
  [approvals.filter((approval) => approval.may_decide), drafts, asks, screens, tasks, broken].flat().length +
  Number(isSpent(spend));

/** @param {Spend} spend */
export const isSpent = ({ today, per_day, month, per_month }) =>
  (today > 0 && today >= per_day) || (month > 0 && month >= (per_month ?? Infinity));

/** @param {Status} status @param {McpServer[]} servers @returns {Needs["broken"]} */
function broken({ connections, undelivered, reload_problem }, servers) {
  /** @type {[string, string | null][]} */
  const all = [["The last edit of the fleet's files was not loaded", reload_problem]];
  for (const { name, live, problem } of connections) all.push([`${name} is down`, live ? null : problem]);
  for (const { name, problem } of servers) all.push([`The MCP server ${name} is down`, problem]);
  for (const problem of undelivered) all.push(["A message was not delivered", problem]);
  return all.flatMap(([what, problem]) => (problem ? [[what, problem]] : []));
}
