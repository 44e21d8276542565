// Line icons on a grid of 20.

import { h } from "../lib/dom.js";

const PATHS = {
  home: "M3 9.5 10 3l7 6.5V17h-4.5v-5h-5v5H3z",
  chat: "M3 5a1.5 1.5 0 0 1 1.5-1.5h11A1.5 1.5 0 0 1 17 5v7a1.5 1.5 0 0 1-1.5 1.5H9L5 17v-3.5h-.5A1.5 1.5 0 0 1 3 12z",
  inbox: "M3 11.5 5 4h10l2 7.5V16H3zM3 11.5h4l1 2h4l1-2h4",
  board: "M3 3.5h14v13H3zM7.7 3.5v13M12.3 3.5v13",
  runs: "M2 10h3.5L8 4l4 12 2.5-6H18",
  spending: "M4 16.5v-5M8 16.5v-10M12 16.5V9M16 16.5v-13",
  clock: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6.5V10l2.5 2",
  memory: "M5 3h10v14l-5-3.5L5 17z",
  bots: "M4 7h12v9H4zM10 7V3.5M7.5 11v1M12.5 11v1M2 10.5v2M18 10.5v2",
  team: "M7.5 4a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM2.5 16a5 5 0 0 1 10 0M13 4.5a2.5 2.5 0 0 1 0 4.5M14.5 11.5a5 5 0 0 1 3 4.5",
  triage: "M3 4h14l-5.5 6.5V16l-3-1.5v-4z",
  skills: "M11 2.5 4.5 11H10l-1 6.5L15.5 9H10z",
  secrets: "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3M10 12.5v1",
  screens: "M2.5 4h15v9.5h-15zM7 17h6M10 13.5V17",
  audit: "M10 2.5 16 5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5zM7.5 10l2 2 3-4",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4",
  more: "M3 5.5h14M3 10h14M3 14.5h14",
  plus: "M10 4v12M4 10h12",
  check: "m4 10.5 4 4 8-9",
  close: "m5 5 10 10M15 5 5 15",
  back: "m12 4-6 6 6 6",
  send: "M10 16V4M5 9l5-5 5 5",
  stop: "M6 6h8v8H6z",
  pause: "M7 4.5v11M13 4.5v11",
  warning: "M10 3l8 13.5H2zM10 8.5v3M10 14v.1",
  baton: "M3.5 13.5l10-10 3 3-10 10zM10.5 6.5l3 3",
  tool: "m4 6 4 4-4 4M10 15h6",
  file: "M5 2.5h6l4 4v11H5zM11 2.5v4h4",
  pin: "M7 3h6l-.7 5 2.7 3.5H5L7.7 8zM10 11.5v6",
  theme: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 3v14M10 7.5l3-3M10 12l5.5-5.5M10 16.5l7-7",
  leave: "M8 3.5H4v13h4M8.5 10H17M14 6.5l3.5 3.5-3.5 3.5",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
