// A bot's Markdown as DOM nodes. HTML in it stays text, and an image is shown as a link, so that it is never fetched.

import { h } from "./dom.js";
import { inline } from "./inline.js";

/** @import { Child } from "./dom.js" */
/** @typedef {(lines: string[], at: number, depth: number) => [Child, number] | null} Block Gives the next line too. */

/** Quotes and lists that nest deeper are shown as they were written. */
const MAX_DEPTH = 8;
const MAX_COLUMNS = 32;
const FENCE = /^ {0,3}(`{3,}(?![^`]*`)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6}) (.*)/;
const RULE = /^ {0,3}(-{3,}|\*{3,}|_{3,}) *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})(?:[-*+]|(\d{1,9})[.)]) /;

/** @param {string} text */
export const markdown = (text) => h("div.prose", blocks(text.split(/\r?\n/), 0));

/** @param {string[]} lines @param {number} depth @returns {Child} */
function blocks(lines, depth) {
  if (depth > MAX_DEPTH) return h("p", lines.join("\n"));
  /** @type {Child[]} */
  const made = [];
  for (let at = 0; at < lines.length;) {
    if (!lines[at]?.trim()) at += 1;
    else {
      const [node, next] = special(lines, at, depth) ?? paragraph(lines, at);
      made.push(node);
      at = next;
    }
  }
  return made;
}

/** @type {Block} */
function special(lines, at, depth) {
  const line = lines[at] ?? "";
  const [, fence] = FENCE.exec(line) ?? [];
  if (fence) {
    const end = until(lines, at + 1, (other) => other.trim().startsWith(fence));
    return [h("pre", { tabindex: 0 }, h("code", lines.slice(at + 1, end).join("\n"))), end + 1];
  }
  const [, level, title = ""] = HEADING.exec(line) ?? [];
  if (level) return [h("p.heading", inline(title)), at + 1];
  if (RULE.test(line)) return [h("hr"), at + 1];
  if (QUOTE.test(line)) {
    const end = until(lines, at, (other) => !QUOTE.test(other));
    const quoted = lines.slice(at, end).map((other) => other.replace(QUOTE, ""));
    return [h("blockquote", blocks(quoted, depth + 1)), end];
  }
  return list(lines, at, depth) ?? table(lines, at, depth);
}

/** @type {Block} */
function list(lines, at, depth) {
  const first = ITEM.exec(lines[at] ?? "");
  if (!first) return null;
  const [, margin = "", start] = first;
  const items = [];
  for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[2] === !start;) {
    const width = item[0].length;
    const end = until(lines, at + 1, (line) => line.trim() !== "" && indent(line) < margin.length + 2);
    const rest = lines.slice(at + 1, end).map((line) => line.slice(Math.min(indent(line), width)));
    items.push(h("li", blocks([lines[at]?.slice(width) ?? "", ...rest], depth + 1)));
    at = end;
  }
  return [h(start ? "ol" : "ul", { start }, items), at];
}

/** @type {Block} */
function table(lines, at) {
  if (!startsTable(lines, at)) return null;
  const end = until(lines, at + 2, (line) => !line.includes("|"));
  const row = (/** @type {string} */ tag, line = "") =>
    h(
      "tr",
      cells(line).map((cell) => h(tag, inline(cell))),
    );
  const body = lines.slice(at + 2, end).map((line) => row("td", line));
  return [
    h("div.scroll", { tabindex: 0 }, h("table", h("thead", row("th", lines[at])), h("tbody", body))),
    end,
  ];
}

/** @param {string[]} lines @param {number} at */
function startsTable(lines, at) {
  const [head = "", rule = ""] = lines.slice(at, at + 2);
  const fits = head.includes("|") && rule.includes("|") && cells(head).length <= MAX_COLUMNS;
  return fits && cells(rule).every((cell) => /^:?-+:?$/.test(cell));
}

/** @param {string} line */
const cells = (line) =>
  line
    .trim()
    .replace(/^\||\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim());

/** @param {string[]} lines @param {number} at @returns {[Child, number]} */
function paragraph(lines, at) {
  const end = until(
    lines,
    at + 1,
    (line, index) =>
      !line.trim() ||
      [FENCE, HEADING, RULE, QUOTE, ITEM].some((start) => start.test(line)) ||
      startsTable(lines, index),
  );
  return [h("p", inline(lines.slice(at, end).join("\n"))), end];
}

/** @param {string[]} lines @param {number} at @param {(line: string, index: number) => boolean} stops */
function until(lines, at, stops) {
  while (at < lines.length && !stops(lines[at] ?? "", at)) at += 1;
  return at;
}

/** @param {string} line */
const indent = (line) => line.length - line.trimStart().length;
