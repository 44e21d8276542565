// What the board, a task's page and the home page share.

import { call, get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { ask, field, select, textarea } from "./forms.js";

/** @import { Me, Roster, Task } from "../lib/types.js" */

export const PRIORITIES = ["high", "normal", "low"];

/** @param {Task} task */
export const isOverdue = (task) => !task.ended && Date.parse(task.deadline) < Date.now();

/** @param {Task} task */
export const due = (task) =>
  task.ended
    ? ["ended ", when(task.ended)]
    : h("span", { class: isOverdue(task) && "late" }, "due ", when(task.deadline));

/** Whom a task can be given to. @param {Me} me */
export async function loadOwners(me) {
  /** @type {Roster} */
  const { bots } = await get("/v1/fleet");
  return [...new Set([me.person, ...me.colleagues, ...bots.map((bot) => bot.name)])];
}

/** @param {number} id @param {string} owner */
export const giveTask = (id, owner) =>
  call("PATCH", `/v1/tasks/${id}`, { owner }).then(() => `Task ${id} is now with ${owner}.`);

/** @param {Task} task */
export const closeTask = ({ id, goal }) =>
  ask({
    title: `Close task ${id}`,
    verb: "Close task",
    body: [
      h("p.muted.clamp", goal),
      field("Ending", select("state", ["done", "failed", "stopped"])),
      field("Note", textarea("note"), "Whoever waits on the task is told, with this note."),
    ],
    submit: (value) =>
      post(`/v1/tasks/${id}/close`, { state: value("state"), note: value("note") }).then(
        () => `Task ${id} is closed.`,
      ),
  });
