// Text that a person must be able to judge exactly: a tool's arguments, and diffs.

import { h } from "../lib/dom.js";

const ONE_LINE = 60;
/** Characters that take no room, or that reorder their neighbours. */
const UNSEEN = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;

/** @param {string} text */
export const hasUnseen = (text) => UNSEEN.test(text);

/** Spells out what would otherwise be invisible. @param {string} text */
export const exact = (text) =>
  text.split(UNSEEN).map((piece, index) => {
    if (index % 2 === 0) return piece;
    return h("span.unseen", `U+${piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`);
  });

/** @param {string} text */
export const verbatim = (text) => h("pre.verbatim", { tabindex: 0 }, exact(text));

/** Each argument by name, and never shortened. @param {unknown} given A value, or JSON as a model wrote it. */
export function toolArguments(given) {
  const value = typeof given === "string" ? parsed(given) : given;
  if (!value || typeof value !== "object" || Array.isArray(value)) return verbatim(shown(value));
  const entries = Object.entries(value);
  if (!entries.length) return h("p.muted", "No arguments.");
  return h(
    "dl.arguments",
    entries.map(([name, part]) => h("div", h("dt", exact(name)), h("dd", exact(shown(part))))),
  );
}

/** @param {string} diff Lines that start with `+`, `-` or a space. */
export function diffLines(diff) {
  const lines = diff
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .replace(/\n$/, "")
    .split("\n");
  const tag = (/** @type {string} */ line) =>
    ({ "+": "ins", "-": "del", "@": "span.muted" })[line.charAt(0)] ?? "span";
  return h(
    "pre.diff",
    lines.map((line) => h(tag(line), exact(line))),
  );
}

/** @param {import("../lib/types.js").Piece[]} pieces */
export const diffWords = (pieces) =>
  h(
    "p.words",
    pieces.map(({ op, text }) => h({ same: "span", removed: "del", added: "ins" }[op], exact(text))),
  );

/** @param {unknown} value */
function shown(value) {
  if (typeof value === "string") return value;
  const line = JSON.stringify(value) ?? "";
  return line.length > ONE_LINE ? JSON.stringify(value, null, 2) : line;
}

/** @param {string} text @returns {unknown} */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
