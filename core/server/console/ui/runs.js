import { h } from "../lib/dom.js";
import { money, when } from "../lib/format.js";
import { avatar, meta, row, state } from "./parts.js";

/** @param {import("../lib/types.js").Run} run */
export const runRow = ({ id, bot, why, note, created, cost, state: name }) =>
  row(id, {
    href: `#/runs/${id}`,
    lead: avatar(bot),
    title: [bot, h("span.why", ` · ${why}`)],
    below: meta(`#${id}`, when(created), note),
    end: [state(name), h("span.amount", money(cost))],
  });
