// What both memory pages show of an entry and of a revision.

import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { icon } from "./icons.js";
import { runLink } from "./links.js";
import { badge, meta } from "./parts.js";

/** @import { Memory, Revision } from "../lib/types.js" */

/** @type {[layer: string, label: string][]} */
export const LAYERS = [
  ["core", "Core facts"],
  ["log", "Log"],
  ["scratch", "Scratchpad"],
];

/** @param {Memory} memory */
export const marks = ({ pinned, private_to, public: isPublic, origin }) => [
  pinned && badge("good", icon("pin"), "pinned"),
  private_to && badge("busy", icon("secrets"), `private to ${private_to}`),
  isPublic && badge("plain", "public"),
  origin && badge("warn", h("span.cut", { title: origin }, `unconfirmed, from ${origin}`)),
];

/** @param {Revision} revision @param {string} [bot] */
export const revisionMeta = ({ change, by, time, run, version }, bot) =>
  meta(bot, h("span", `${change} by ${by}`), when(time), `version ${version}`, runLink(run));
