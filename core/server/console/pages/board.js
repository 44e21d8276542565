// Every task, in columns by state or by owner. Dragging a card hands it over or closes it.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, money } from "../lib/format.js";
import { page } from "../lib/page.js";
import { ask, attempt, button, field, input, select, textarea } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { badge, empty, header, meta, state, tabs, who } from "../ui/parts.js";
import { PRIORITIES, closeTask, due, giveTask, loadOwners } from "../ui/tasks.js";

/** @import { Task } from "../lib/types.js" */
/** @typedef {{ name: string, title?: Node, tasks: Task[], drop?: (task: Task, column: Element) => unknown }} Column */

/** Ended tasks are looked for among this many of the newest. */
const RECENT = 100;
const ENDED_SHOWN = 20;

/** @param {import("../lib/page.js").Visit} visit */
export function boardPage(visit) {
  const byOwner = visit.query.get("by") === "owner";
  /** @type {Task | undefined} */
  let dragged;

  async function load() {
    /** @type {[{ tasks: Task[] }, { tasks: Task[] }, string[]]} */
    const [open, recent, owners] = await Promise.all([
      get("/v1/tasks", { open: true }),
      get("/v1/tasks", { limit: RECENT }),
      loadOwners(visit.me),
    ]);
    const ended = recent.tasks
      .filter((task) => task.ended && hasCard(task))
      .sort((a, b) => Date.parse(b.ended ?? "") - Date.parse(a.ended ?? ""));
    return { open: open.tasks.filter(hasCard).sort(byUrgency), ended: ended.slice(0, ENDED_SHOWN), owners };
  }

  /** @param {Task | undefined} task */
  function drag(task) {
    dragged = task;
    visit.redraw();
  }

  /** @param {Task} task */
  const card = (task) =>
    h(
      "li.task.card",
      {
        key: task.id,
        draggable: String(!task.ended),
        ondragstart: (event) => {
          // Safari starts no drag that carries nothing.
          event.dataTransfer.setData("text/plain", task.goal);
          drag(task);
        },
        ondragend: () => drag(undefined),
      },
      h("a.cover.clamp", { href: `#/board/${task.id}`, draggable: "false" }, task.goal),
      task.waiting && h("small.muted", task.waiting),
      meta(
        `#${task.id}`,
        due(task),
        task.helpers && count(task.helpers.length, "helper"),
        task.cost > 0 && money(task.cost),
      ),
      h(
        "div.actions",
        (!byOwner || task.ended) && who(task.owner),
        (byOwner || task.ended) && state(task.state),
        !task.ended &&
          task.priority !== "normal" &&
          badge(task.priority === "high" ? "bad" : "plain", task.priority),
      ),
    );

  /** @param {Column} column */
  function column({ name, title, tasks, drop }) {
    const takes = drop && dragged && !tasks.some((task) => task.id === dragged?.id);
    return h(
      "section.lane",
      {
        key: name,
        "aria-label": name,
        class: takes && "takes",
        ondragover: (event) => drop && dragged && event.preventDefault(),
        ondrop: (event) => {
          event.preventDefault();
          if (dragged && !tasks.some((task) => task.id === dragged?.id)) drop?.(dragged, event.currentTarget);
          drag(undefined);
        },
      },
      h("h2", title ?? name, h("span.muted", tasks.length)),
      h("ul", tasks.map(card)),
    );
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function draw({ open, ended, owners }) {
    /** @type {Column[]} */
    const columns = byOwner
      ? [...new Set([...owners, ...open.map((task) => task.owner)])].map((name) => ({
          name,
          title: who(name),
          tasks: open.filter((task) => task.owner === name),
          drop: (task, column) => attempt(column, () => giveTask(task.id, name)),
        }))
      : ["Open", "Working", "Waiting"].map((name) => ({
          name,
          tasks: open.filter((task) => task.state === name.toLowerCase()),
        }));
    return [
      header(
        "Board",
        byOwner
          ? "Drag a task to another owner, or open it to change it."
          : "Every promise has one owner, a deadline and exactly one ending.",
        tabs("Columns", [
          ["By state", "#/board", !byOwner],
          ["By owner", "#/board?by=owner", byOwner],
        ]),
        button([icon("plus"), "Add task"], () => addTask(owners), { class: "primary" }),
      ),
      open.length + ended.length > 0
        ? h(
            "div.board",
            { tabindex: 0, role: "group", "aria-label": "Tasks" },
            [...columns, { name: "Ended", tasks: ended, drop: closeTask }].map(column),
          )
        : empty(
            "board",
            "No tasks yet",
            "When a bot delegates work or promises to follow up, it shows here. You can add a task too, for a bot or for yourself.",
          ),
    ];
  }

  return page({ title: "Board", watch: ["task", "run"], load, draw });
}

/** A panel's helpers are listed on their parent's page. @param {Task} task */
const hasCard = (task) => task.kind !== "panelist";

/** @param {Task} a @param {Task} b */
const byUrgency = (a, b) =>
  PRIORITIES.indexOf(a.priority) - PRIORITIES.indexOf(b.priority) ||
  Date.parse(a.deadline) - Date.parse(b.deadline);

/** @param {string[]} owners */
const addTask = (owners) =>
  ask({
    title: "Add a task",
    verb: "Add task",
    body: [
      field("Goal", textarea("goal", "", { required: true })),
      h(
        "div.pair",
        field("Owner", select("owner", owners), "A bot starts at once."),
        field("Priority", select("priority", PRIORITIES, "normal")),
      ),
      field("Due in", input("deadline", { placeholder: "2h" }), "Optional. Such as 30m, 2h or 7d."),
    ],
    async submit(value) {
      const { id } = await post("/v1/tasks", {
        goal: value("goal"),
        owner: value("owner"),
        priority: value("priority"),
        deadline: value("deadline") || undefined,
      });
      return `Task ${id} is on the board.`;
    },
  });
