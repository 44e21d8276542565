// Where the money goes, and how few events need a model at all.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, money, number, percent } from "../lib/format.js";
import { page } from "../lib/page.js";
import { bars, columns } from "../ui/charts.js";
import { empty, figure, gauge, header, notice, section, tabs } from "../ui/parts.js";

/** @import { Day, Funnel, Spend } from "../lib/types.js" */

const LISTED = 8;

/** @param {import("../lib/page.js").Visit} visit */
export function spendingPage({ query, me }) {
  const period = query.get("period") === "month" ? "month" : "today";
  return page({
    title: "Spending",
    // These read the whole ledger of a month, so the shell's tick is often enough.
    watch: [],
    /** @returns {Promise<[Spend, { days: Day[] }, Funnel | null]>} */
    load: () =>
      Promise.all([
        get("/v1/spend", { period }),
        get("/v1/spend/days"),
        me.role === "admin" ? get("/v1/funnel", { period }) : null,
      ]),
    draw: ([spend, { days }, funnel]) => [
      header(
        "Spending",
        "In US dollars. Days and months are UTC's.",
        tabs("Period", [
          ["Today", "#/spending", period === "today"],
          ["This month", "#/spending?period=month", period === "month"],
        ]),
      ),
      spend.unexplained_prefix_breaks > 0 &&
        notice(
          "warn",
          `${count(spend.unexplained_prefix_breaks, "request")} broke the prompt cache for no known reason. That is a bug in Baton.`,
        ),
      h(
        "div.figures",
        period === "today"
          ? spent("Today", spend.today, spend.per_day)
          : spent("This month", spend.month, spend.per_month),
        figure(
          "Model calls",
          number(spend.model_calls),
          spend.estimated > 0 && h("small.muted", `${money(spend.estimated)} is estimated`),
        ),
        figure("Cache hits", percent(spend.cache_hit_rate), h("small.muted", "of input tokens")),
        figure("Spent on silence", percent(spend.silence), h("small.muted", "woke and said nothing")),
      ),
      section(
        `The last ${days.length} days`,
        days.some((day) => day.total > 0)
          ? h("div.card.padded", columns(days, spend.per_day))
          : empty(
              "spending",
              "Nothing spent",
              "An idle fleet is free. Calls to a model that has no price count as nothing too.",
            ),
      ),
      h(
        "div.tiles.breakdown",
        funnel && section("From events to messages", h("div.card.padded.stack", stages(funnel))),
        Object.entries({
          "By bot": spend.by_bot,
          "By model, tool and platform": spend.by_item,
          "By routine": spend.by_routine,
          "By room": spend.by_room,
          "By person": spend.by_person,
        }).map(([title, sums]) => breakdown(title, sums)),
      ),
    ],
  });
}

/** @param {string} label @param {number} used @param {number | null} cap */
const spent = (label, used, cap) =>
  figure(
    label,
    [money(used), cap !== null && h("small", ` of ${money(cap)}`)],
    cap !== null && gauge(`Budget used: ${label}`, used, cap),
  );

/** @param {Funnel} funnel */
function stages({ events, wakes, spoke, messages }) {
  const stage = (/** @type {string} */ label, /** @type {number} */ amount) => ({
    label,
    amount,
    text: number(amount),
  });
  return [
    bars(
      [stage("Events arrived", events), stage("Wakes", wakes), stage("Wakes that led to a message", spoke)],
      "funnel",
    ),
    h("small.muted", `Bots sent ${count(messages, "message")} in all.`),
  ];
}

/** @param {string} title @param {Record<string, number>} sums */
function breakdown(title, sums) {
  const sorted = Object.entries(sums)
    .filter(([, sum]) => sum > 0)
    .sort((a, b) => b[1] - a[1]);
  const rest = sorted.splice(LISTED);
  if (rest.length) sorted.push([`${rest.length} more`, rest.reduce((total, [, sum]) => total + sum, 0)]);
  return (
    sorted.length > 0 &&
    section(
      title,
      h("div.card.padded", bars(sorted.map(([label, amount]) => ({ label, amount, text: money(amount) })))),
    )
  );
}
