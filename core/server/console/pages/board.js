// Every task, in columns by state or by owner. Dragging a card hands it over or closes it.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, money, number } from "../lib/format.js";
import { page } from "../lib/page.js";
import { ask, attempt, button, field, input, randomId, select, textarea } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { Growing, search } from "../ui/paging.js";
import { badge, empty, header, meta, notice, state, tabs, who } from "../ui/parts.js";
import { PRIORITIES, closeTask, due, giveTask, loadOwners } from "../ui/tasks.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Task } from "../lib/types.js" */
/** @typedef {{ name: string, title?: Node, tasks: Task[], total?: number, more?: Child,
 *   drop?: (task: Task, column: Element) => unknown }} Column */

const OPEN_SHOWN = 100;
const ENDED_SHOWN = 20;
const OPEN_STATES = ["open", "working", "waiting"];

/** @param {import("../lib/page.js").Visit} visit */
export function boardPage(visit) {
  const byOwner = visit.query.get("by") === "owner";
  /** @type {Task | undefined} */
  let dragged;

  const wanted = search(visit, "Search tasks");
  const [lanes, endings] = [
    OPEN_STATES.map(() => new Growing(visit, OPEN_SHOWN)),
    new Growing(visit, ENDED_SHOWN),
  ];

  async function load() {
    const q = wanted.text;
    /** @type {[Task[][], Task[], Record<string, number>, string[]]} */
    const [byState, ended, counts, owners] = await Promise.all([
      Promise.all(
        lanes.map((lane, index) => lane.load("/v1/tasks", { state: OPEN_STATES[index], q }, "tasks")),
      ),
      endings.load("/v1/tasks", { endings: true, q }, "tasks"),
      get("/v1/tasks/counts", { q }),
      loadOwners(visit.me),
    ]);
    // A task that moves between two of the requests is in both answers.
    const open = [...new Map(byState.flat().map((task) => [task.id, task])).values()];
    for (const { state } of [...open, ...ended].filter((task) => !hasCard(task)))
      counts[state] = (counts[state] ?? 1) - 1;
    return { open: open.filter(hasCard).sort(byUrgency), ended: ended.filter(hasCard), counts, owners };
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
  function column({ name, title, tasks, total, more, drop }) {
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
      h("h2", title ?? name, h("span.muted", number(total ?? tasks.length))),
      h("ul", tasks.map(card)),
      more,
    );
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function draw({ open, ended, counts, owners }) {
    const sum = (/** @type {boolean} */ isOpen) =>
      Object.entries(counts).reduce(
        (sum, [state, amount]) => sum + (OPEN_STATES.includes(state) === isOpen ? amount : 0),
        0,
      );
    const last = {
      name: "Ended",
      tasks: ended,
      total: sum(false),
      more: endings.more("Earlier endings"),
      drop: closeTask,
    };
    /** @type {Column[]} */
    const columns = byOwner
      ? [...new Set([...owners, ...open.map((task) => task.owner)])].map((name) => ({
          name,
          title: who(name),
          tasks: open.filter((task) => task.owner === name),
          drop: (task, column) => attempt(column, () => giveTask(task.id, name)),
        }))
      : ["Open", "Working", "Waiting"].map((name, index) => ({
          name,
          tasks: open.filter((task) => task.state === name.toLowerCase()),
          total: counts[name.toLowerCase()] ?? 0,
          more: lanes[index]?.more("Older tasks"),
        }));
    return [
      header(
        "Board",
        byOwner
          ? "Drag a task to another owner, or open it to change it."
          : "Every promise has one owner, a deadline and exactly one ending.",
        wanted.box(),
        tabs("Columns", [
          ["By state", "#/board", !byOwner],
          ["By owner", "#/board?by=owner", byOwner],
        ]),
        button([icon("plus"), "Add task"], () => addTask(owners), { class: "primary" }),
      ),
      byOwner &&
        sum(true) > open.length &&
        notice(
          "plain",
          `These are the newest ${number(open.length)} of ${number(sum(true))} open tasks.`,
          lanes.map((lane, index) => lane.more(`More that are ${OPEN_STATES[index]}`)),
        ),
      open.length + ended.length > 0 || wanted.text
        ? h(
            "div.board",
            { tabindex: 0, role: "group", "aria-label": "Tasks" },
            [...columns, last].map(column),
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
function addTask(owners) {
  /** @type {Map<string, string>} The same task has the same id, so that trying again after a lost answer adds it once. */
  const ids = new Map();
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
      const task = {
        goal: value("goal"),
        owner: value("owner"),
        priority: value("priority"),
        deadline: value("deadline") || undefined,
      };
      const typed = JSON.stringify(task);
      ids.set(typed, ids.get(typed) ?? randomId());
      const { id } = await post("/v1/tasks", { ...task, id: ids.get(typed) });
      return `Task ${id} is on the board.`;
    },
  });
}
