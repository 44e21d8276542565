// Charts, drawn with boxes so that they follow the page's width and colours.

import { h } from "../lib/dom.js";
import { money } from "../lib/format.js";

/** @import { Child } from "../lib/dom.js" */

/** The rest share one colour, as more cannot be told apart. */
const SERIES = 6;
const OTHERS = "all others";

/**
 * Horizontal bars on one scale.
 * @param {{ label: Child, amount: number, text: Child }[]} items
 * @param {string} [kind] A class.
 */
export function bars(items, kind) {
  const most = Math.max(...items.map((item) => item.amount)) || 1;
  return h(
    "ul.bars",
    { class: kind },
    items.map(({ label, amount, text }) =>
      h(
        "li",
        h("span.label", label),
        h("span.amount", text),
        h("div.track", h("div", { style: { width: `${(amount / most) * 100}%` } })),
      ),
    ),
  );
}

/**
 * A column for each day, stacked by bot.
 * @param {import("../lib/types.js").Day[]} days
 * @param {number} cap The daily budget, which is drawn once spending comes near it.
 */
export function columns(days, cap) {
  const totals = sums(days.flatMap((day) => Object.entries(day.by_bot)));
  const ranked = [...totals].sort((a, b) => b[1] - a[1]).map(([name]) => name);
  const series = ranked.length > SERIES ? [...ranked.slice(0, SERIES - 1), OTHERS] : ranked;
  const colour = (/** @type {string} */ name) => ({ background: `var(--series-${series.indexOf(name)})` });
  const highest = Math.max(...days.map((day) => day.total));
  const top = roundUp(highest > cap / 2 ? Math.max(highest, cap) : highest);
  const height = (/** @type {number} */ amount) => `${(amount / top) * 100}%`;

  const drawn = days.map((day) => {
    const parts = sums(
      Object.entries(day.by_bot).map(([bot, spent]) => [series.includes(bot) ? bot : OTHERS, spent]),
    );
    const shown = series.filter((name) => parts.has(name));
    const detail = shown.map((name) => `\n${name} ${money(parts.get(name) ?? 0)}`).join("");
    const title = `${date(day.day)}: ${money(day.total)}${detail}`;
    return h(
      "div.column",
      { role: "img", title, "aria-label": title },
      shown.map((name) => h("div", { style: { ...colour(name), height: height(parts.get(name) ?? 0) } })),
    );
  });
  const line = (/** @type {number} */ amount, /** @type {string} */ kind, label = money(amount)) =>
    h("div.level", { class: kind, style: { bottom: height(amount) } }, h("span", label));
  return h(
    "div.chart",
    h(
      "div.plot",
      [0, top / 2, top].map((amount) => line(amount, "")),
      cap <= top && line(cap, "cap", "daily budget"),
      drawn,
    ),
    h(
      "div.axis",
      [0, days.length >> 1, -1].map((index) => h("span", date(days.at(index)?.day ?? ""))),
    ),
    h(
      "ul.legend",
      series.map((name) => h("li", h("span", { style: colour(name) }), name)),
    ),
  );
}

/** @param {[string, number][]} pairs */
function sums(pairs) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const [name, amount] of pairs) totals.set(name, (totals.get(name) ?? 0) + amount);
  return totals;
}

/** @param {number} amount */
function roundUp(amount) {
  const unit = 10 ** Math.floor(Math.log10(amount || 1));
  return unit * ([1, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= amount) ?? 10);
}

/** @param {string} day */
const date = (day) =>
  new Date(day.slice(0, 10)).toLocaleDateString(undefined, {
    month: "short",
    day: "numeric",
    timeZone: "UTC",
  });
