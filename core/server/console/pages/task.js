// One task: its goal, its way through the fleet, its result, and what can be changed.

import { call, get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { exactly, money, when, words } from "../lib/format.js";
import { outsideLink } from "../lib/inline.js";
import { markdown } from "../lib/markdown.js";
import { page } from "../lib/page.js";
import { ask, button, field, input, select, textarea } from "../ui/forms.js";
import { placeLink, runLink, taskLink } from "../ui/links.js";
import { back, facts, header, rows, section, state, who } from "../ui/parts.js";
import { PRIORITIES, closeTask, due, loadOwners } from "../ui/tasks.js";

/** @import { Task } from "../lib/types.js" */

/** @param {import("../lib/page.js").Visit} visit */
export function taskPage({ parts: [id = ""], me }) {
  return page({
    title: `Task ${id}`,
    watch: ["task", "run", "jobs"],
    /** @returns {Promise<[Task, string[]]>} */
    load: () => Promise.all([get(path`/v1/tasks/${id}`), loadOwners(me)]),
    draw: ([task, owners]) => [
      back("#/board", "Board"),
      header(
        [`Task ${task.id} `, state(task.state)],
        task.waiting,
        task.ended
          ? task.kind === "agent" && button("Go on with its session", () => tell(task))
          : [
              (task.run || task.job) && button(task.job ? "Message it" : "Message its bot", () => tell(task)),
              button("Change", () => change(task, owners)),
              button("Close", () => closeTask(task), { class: "primary" }),
            ],
      ),
      h(
        "div.split",
        h(
          "div.stack",
          section("Goal", h("div.card.padded", markdown(task.goal))),
          task.helpers && section("Helpers", rows(task.helpers.map((line) => h("li.row", line)))),
          Boolean(task.job?.plan.length) && section("Plan", h("pre.card.padded", task.job?.plan.join("\n"))),
          task.job?.output && section("Output", h("pre.card.padded", task.job.output)),
          task.result && section("Result", h("div.card.padded", markdown(task.result))),
          task.verification &&
            section(
              "Verification",
              h("p.card.padded", state(task.verification.verdict), " ", task.verification.reason),
            ),
        ),
        section(
          "Details",
          h(
            "div.card.padded",
            facts({
              Owner: who(task.owner),
              Priority: task.priority,
              Deadline: [!task.ended && h("div", due(task)), h("small.muted", exactly(task.deadline))],
              Kind: words(task.kind),
              Chain: task.chain.join(" → "),
              Cost: money(task.cost),
              Computer: task.job?.computer,
              Folder: task.job?.folder,
              "Its own usage": task.job?.usage,
              Steps: runLink(task.run),
              "Part of": taskLink(task.parent),
              Thread: task.link?.startsWith("https:")
                ? outsideLink(task.link, placeLink(task.thread, me))
                : placeLink(task.thread, me),
              Added: when(task.created),
              Ended: task.ended && when(task.ended),
            }),
          ),
        ),
      ),
    ],
  });
}

/** @param {Task} task @param {string[]} owners */
const change = ({ id, owner, priority }, owners) =>
  ask({
    title: `Change task ${id}`,
    verb: "Save",
    body: [
      field(
        "Owner",
        select("owner", [...new Set([owner, ...owners])], owner),
        "Work under way stops, and the new owner starts afresh.",
      ),
      h(
        "div.pair",
        field("Priority", select("priority", PRIORITIES, priority)),
        field("Due in", input("deadline", { placeholder: "unchanged" }), "Such as 30m, 2h or 7d."),
      ),
    ],
    async submit(value) {
      // Only what was changed here, so as not to undo what someone else has changed since.
      const changed = Object.entries({ owner, priority, deadline: "" }).filter(
        ([name, was]) => value(name) !== was,
      );
      await call(
        "PATCH",
        `/v1/tasks/${id}`,
        Object.fromEntries(changed.map(([name]) => [name, value(name)])),
      );
      return `Task ${id} is changed.`;
    },
  });

/** @param {Task} task */
const tell = ({ id, owner, job }) =>
  ask({
    title: `Message ${owner} about task ${id}`,
    verb: "Send",
    body: field(
      "Message",
      textarea("text", "", { required: true }),
      job ? "It is passed on at once." : "It is read before the next model call.",
    ),
    submit: (value) => post(`/v1/tasks/${id}/message`, { text: value("text") }).then(() => "Sent."),
  });
