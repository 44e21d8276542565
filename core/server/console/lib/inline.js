// Markdown within a line: code, links and emphasis.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

const MAX_DEPTH = 4;
const OUTSIDE = /^(https?:\/\/|mailto:)/i;

// Every span has a longest length, so that a text full of unclosed marks cannot take quadratic time.
const SPAN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,999}?)\k<ticks>/,
    /!?\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})\)/,
    /<(?<bracketed>https?:\/\/[^\s<>]{1,2000})>/,
    /(?<bare>https?:\/\/(?:[^\s<>()]|\([^\s<>()]{0,200}\)){1,2000}(?<![.,;:!?'"*_\]]))/,
    /\*\*(?<strong>\S.{0,999}?)(?<!\s)\*\*(?!\*)/,
    /~~(?<del>\S.{0,999}?)(?<!\s)~~/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_].{0,499}?)(?<![\s*])\k<mark>(?![\w*])/,
  ]
    .map((span) => span.source)
    .join("|"),
  "g",
);

/** @param {string} text @returns {Child} */
export function inline(text, depth = 0) {
  if (depth > MAX_DEPTH) return text;
  /** @type {Child[]} */
  const made = [];
  let at = 0;
  for (const match of text.matchAll(SPAN)) {
    made.push(text.slice(at, match.index), span(match.groups ?? {}, depth + 1) ?? match[0]);
    at = match.index + match[0].length;
  }
  return [made, text.slice(at)];
}

/**
 * A link that leaves the console. One that could run code, or that points into the console, stays text.
 * @param {string} url
 * @param {Child} [label]
 */
export function outsideLink(url, label = url) {
  if (!OUTSIDE.test(url)) return label;
  return h("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, label);
}

/** @param {Record<string, string | undefined>} found @param {number} depth @returns {Child} */
function span({ escaped, code, label, target, bracketed, bare, strong, del, em }, depth) {
  if (code) return h("code", code);
  if (target) return OUTSIDE.test(target) ? outsideLink(target, label || target) : null;
  if (strong) return h("strong", inline(strong, depth));
  if (del) return h("del", inline(del, depth));
  if (em) return h("em", inline(em, depth));
  return escaped ?? outsideLink(bracketed ?? bare ?? "");
}
