// What needs a person. The home page shows it, and the side bar counts it.

import { get } from "./api.js";

/** @import { Approval, Hold, Me, Screen, SecretAsk, SkillDraft, Status, Task } from "./types.js" */

/**
 * @typedef {object} Needs
 * @property {Approval[]} approvals
 * @property {Hold[]} holds
 * @property {SkillDraft[]} drafts
 * @property {SecretAsk[]} asks
 * @property {Screen[]} screens Those whose bot wants a person.
 * @property {Task[]} tasks The person's own open ones.
 * @property {Task[]} missed Those that timed out lately.
 * @property {Status} status
 */

export const NEEDS_WATCH = ["approvals", "holds", "skills", "secrets", "screens", "bots", "task", "run"];

/** Sends `counted`, with the count, whoever loaded them. */
export const tally = new EventTarget();

/** A task ends at its deadline, so an overdue one is found among those that have ended. */
const MISSED_SHOWN_MS = 24 * 60 * 60 * 1000;
const MISSED_SHOWN = 20;

/** @param {Me} me @returns {Promise<Needs>} */
export async function loadNeeds(me) {
  const asAdmin = (/** @type {string} */ route) => (me.role === "admin" ? get(route) : {});
  /**
   * @type {[{ approvals: Approval[] }, { holds: Hold[] }, { tasks: Task[] }, { tasks: Task[] }, Status,
   *   { drafts?: SkillDraft[] }, { asks?: SecretAsk[] }, { screens?: Screen[] }]}
   */
  const [
    { approvals },
    { holds },
    { tasks },
    late,
    status,
    { drafts = [] },
    { asks = [] },
    { screens = [] },
  ] = await Promise.all([
    get("/v1/approvals"),
    get("/v1/holds"),
    get("/v1/tasks", { open: true, owner: me.person }),
    get("/v1/tasks", { state: "timed_out", endings: true, limit: MISSED_SHOWN }),
    get("/v1/status"),
    asAdmin("/v1/skills"),
    asAdmin("/v1/secrets"),
    asAdmin("/v1/screens"),
  ]);
  const needs = {
    approvals,
    holds,
    drafts,
    asks,
    screens: screens.filter((screen) => screen.wanted),
    tasks,
    missed: late.tasks.filter((task) => Date.parse(task.deadline) > Date.now() - MISSED_SHOWN_MS),
    status,
  };
  tally.dispatchEvent(new CustomEvent("counted", { detail: countNeeds(needs) }));
  return needs;
}

/** What a person can settle now, or must know of. @param {Needs} needs */
export const countNeeds = ({ approvals, drafts, asks, screens, tasks, status }) =>
  [approvals.filter((approval) => approval.may_decide), drafts, asks, screens, tasks, status.troubles].flat()
    .length;
