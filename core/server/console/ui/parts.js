// The pieces that every page is made of.

import { h } from "../lib/dom.js";
import { coded, sentence, words } from "../lib/format.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Icon } from "./icons.js" */
/** @typedef {"good" | "busy" | "warn" | "bad" | "plain"} Tone */

const HUES = [172, 255, 28, 205, 330, 95, 290, 52];

/** @type {Record<string, Tone>} */
const TONES = {
  ...Object.fromEntries(["done", "reported", "fired", "passed"].map((state) => [state, "good"])),
  ...Object.fromEntries(["working", "running"].map((state) => [state, "busy"])),
  ...Object.fromEntries(["waiting", "paused", "unverified"].map((state) => [state, "warn"])),
  ...Object.fromEntries(["failed", "timed_out", "error", "rejected"].map((state) => [state, "bad"])),
};

/** @param {Child} title @param {Child} [about] @param {...Child} actions */
export const header = (title, about, ...actions) =>
  h("header.page-head", h("div", h("h1", title), about && h("p.muted", about)), h("div.actions", actions));

/** @param {string} href @param {string} label */
export const back = (href, label) => h("a.back", { href }, icon("back"), label);

/** @param {string} title @param {Child} content @param {...Child} actions */
export const section = (title, content, ...actions) =>
  h("section", { key: title }, h("div.section-head", h("h2", title), h("div.actions", actions)), content);

/** What a page says in place of an empty list. @param {Icon} symbol @param {string} title @param {...Child} hint */
export const empty = (symbol, title, ...hint) =>
  h("div.empty", icon(symbol), h("p.strong", title), h("p.muted", hint));

/** @param {Tone} tone @param {...Child} content */
export const badge = (tone, ...content) => h("span.badge", { class: tone }, content);

/** The state of a task, run, firing or event. @param {string} name */
export const state = (name) => badge(TONES[name] ?? "plain", words(name));

/** @param {Tone} tone @param {Child} content @param {...Child} actions */
export const notice = (tone, content, ...actions) =>
  h("div.notice", { class: tone }, icon("warning"), h("div.grow", content), actions);

/** @param {string} message @param {() => void} retry */
export const problem = (message, retry) =>
  h(
    "div.problem",
    { role: "alert" },
    notice("bad", coded(sentence(message)), h("button", { onclick: retry }, "Try again")),
  );

/** A name always gets the same colour. @param {string} name */
export function hue(name) {
  const sum = [...name].reduce((sum, letter) => (sum * 31 + (letter.codePointAt(0) ?? 0)) % 9973, 0);
  return { "--hue": String(HUES[sum % HUES.length]) };
}

/** @param {string} name @param {string} [letter] */
export const avatar = (name, letter = [...name][0]) =>
  h("span.avatar", { style: hue(name), "aria-hidden": "true" }, letter);

/** @param {string} name */
export const who = (name) => h("span.who", avatar(name), name);

/** Small facts in a line. @param {...Child} items */
export const meta = (...items) =>
  h(
    "div.meta",
    items.filter(Boolean).map((item) => h("span", item)),
  );

/** Those without a value are left out. @param {Record<string, Child>} values */
export const facts = (values) =>
  h(
    "dl.facts",
    Object.entries(values).map(([name, value]) =>
      value ? h("div", { key: name }, h("dt", name), h("dd", value)) : null,
    ),
  );

/** @param {Child[]} items `li` elements. */
export const rows = (items) => h("ul.rows.card", items);

/**
 * @param {string | number} key
 * @param {{ lead?: Child, title: Child, below?: Child, end?: Child, href?: string }} parts With `href`, all of it is a link.
 */
export const row = (key, { lead, title, below, end, href }) =>
  h(
    "li.row",
    { key },
    lead,
    h("div.grow", href ? h("a.cover", { href }, title) : h("div.row-title", title), below),
    end && h("div.actions", end),
  );

/** Links, of which one is in force. @param {string} label @param {[text: Child, href: string, current: boolean][]} choices */
export const tabs = (label, choices) =>
  h(
    "nav.tabs",
    { "aria-label": label },
    choices.map(([text, href, current]) => h("a", { href, "aria-current": current && "true" }, text)),
  );

/** @param {Child} summary @param {...Child} content */
export const folded = (summary, ...content) => h("details.folded", h("summary", summary), content);

/** @param {string} label @param {Child} value @param {...Child} below */
export const figure = (label, value, ...below) =>
  h("div.figure.card", h("div.muted", label), h("div.value", value), below);

/** @param {string} label @param {number} used @param {number} limit */
export function gauge(label, used, limit) {
  const share = limit > 0 ? Math.min(used / limit, 1) : 1;
  const tone = share >= 1 ? "bad" : share >= 0.8 ? "warn" : "good";
  return h(
    "div.gauge",
    { class: tone, role: "meter", "aria-label": label, "aria-valuenow": Math.round(share * 100) },
    h("div", { style: { width: `${share * 100}%` } }),
  );
}
