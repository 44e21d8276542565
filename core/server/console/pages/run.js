// One run as a timeline: what it was told, what it called, and what each step cost.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, money, number, percent, sentence, when, words } from "../lib/format.js";
import { outsideLink } from "../lib/inline.js";
import { markdown } from "../lib/markdown.js";
import { page } from "../lib/page.js";
import { toolArguments, verbatim } from "../ui/exact.js";
import { icon } from "../ui/icons.js";
import { placeLink, runLink } from "../ui/links.js";
import {
  back,
  badge,
  empty,
  facts,
  folded,
  header,
  meta,
  notice,
  rows,
  section,
  state,
  who,
} from "../ui/parts.js";
import { runRow } from "../ui/runs.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Charge, RunDetail, Step, ToolCall } from "../lib/types.js" */

/** A longer text is folded. */
const SHORT = 400;

/** @param {import("../lib/page.js").Visit} visit */
export function runPage({ parts: [id = ""], me }) {
  return page({
    title: `Run ${id}`,
    watch: ["run", "tool"],
    /** @returns {Promise<RunDetail>} */
    load: () => get(path`/v1/runs/${id}`),
    draw: (run) => [
      back("#/runs", "Runs"),
      header([`Run ${run.id} `, state(run.state)], `${run.bot} woke: ${run.why}.`),
      run.note && notice(run.state === "failed" ? "bad" : "warn", sentence(run.note)),
      h(
        "div.split",
        h(
          "div.stack",
          section(
            "Timeline",
            run.timeline.length
              ? h(
                  "ol.timeline.card",
                  run.timeline.map((_, at) => step(run, at)),
                )
              : empty("runs", "No steps yet", "They show here as they happen."),
          ),
          run.children.length > 0 && section("Helpers", rows(run.children.map(runRow))),
        ),
        h(
          "div.stack",
          section(
            "Details",
            h(
              "div.card.padded",
              facts({
                Bot: who(run.bot),
                Cost: money(run.cost),
                Helpers:
                  run.children.length > 0 && money(run.children.reduce((sum, child) => sum + child.cost, 0)),
                Started: when(run.created),
                Took: run.ended && duration(Date.parse(run.ended) - Date.parse(run.created)),
                Thread: placeLink(run.thread, me),
                "Helper of": runLink(run.parent),
                "Readable by": run.label.audience,
                "Outside text": run.label.outside,
                "May use": run.tools.join(", "),
              }),
            ),
          ),
          run.pages.length > 0 &&
            section("Evidence", rows(run.pages.map((url) => h("li.row", h("div.grow", outsideLink(url)))))),
          run.instructions && folded("Instructions, as sent", verbatim(run.instructions)),
        ),
      ),
    ],
  });
}

/** @param {RunDetail} run @param {number} at @returns {Child} */
function step({ timeline, bot }, at) {
  const step = timeline[at];
  switch (step?.type) {
    case "told":
      return entry("chat", "Was told", text(step.text));
    case "outside":
      return entry(
        "warning",
        "Has read outside text",
        text(`It came from ${step.source}. From here on, what it sends out may need approval.`),
      );
    case "charge":
      return charge(step);
    case "replied":
      return [
        step.text && entry("bots", `${bot} wrote`, markdown(step.text)),
        step.calls.map((call) => toolCall(call, timeline.slice(at))),
      ];
    default:
      return null;
  }
}

/** A call's id is unique only within its reply, so its result is the next with that id. @param {ToolCall} call @param {Step[]} later */
function toolCall({ id, name, arguments: given }, later) {
  const result = later.filter((step) => step.type === "result").find((step) => step.call === id);
  const outcome = result ? result.is_error && badge("bad", "failed") : badge("plain", "no result yet");
  return entry(
    "tool",
    ["Called ", h("code", name), " ", outcome],
    toolArguments(given),
    result && h("div.result", text(result.text)),
  );
}

/** @param {Charge} charge */
function charge({
  item,
  cost,
  state,
  input_tokens: input,
  cached_tokens: cached,
  output_tokens: output,
  new_prefix,
}) {
  return h(
    "li.charge",
    meta(
      h("span.strong", money(cost)),
      state !== "settled" && state,
      item.replace(":", " "),
      input > 0 && `${number(input)} tokens in, ${percent(cached / input)} cached, ${number(output)} out`,
      new_prefix && new_prefix !== "first" && `new prefix: ${words(new_prefix)}`,
    ),
  );
}

/** @param {import("../ui/icons.js").Icon} symbol @param {Child} title @param {...Child} content */
const entry = (symbol, title, ...content) =>
  h("li.step", h("span.dot", icon(symbol)), h("h3", title), content);

/** @param {string} content */
const text = (content) =>
  content.length > SHORT
    ? folded(
        `${content.slice(0, 80).replace(/\s+/g, " ")}… (${number(content.length)} characters)`,
        verbatim(content),
      )
    : h("p.plain-text.muted", content);
