import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { page } from "../lib/page.js";
import { avatar, empty, header, meta } from "../ui/parts.js";
import { screenState } from "./screen.js";

/** @import { Screen } from "../lib/types.js" */

export const screensPage = () =>
  page({
    title: "Screens",
    watch: ["screens", "bots"],
    /** @returns {Promise<{ screens: Screen[] }>} */
    load: () => get("/v1/screens"),
    draw: ({ screens }) => [
      header("Screens", "Watch a bot's browser or desktop, take over from it, or show it how a job is done."),
      screens.length
        ? h("div.tiles", screens.map(tile))
        : empty(
            "screens",
            "No bot has a browser",
            "Add ",
            h("code", "browser"),
            " to a bot's tools, and its screen will show here.",
          ),
    ],
  });

/** @param {Screen} screen */
const tile = (screen) =>
  h(
    "article.tile.card",
    { key: screen.bot },
    h(
      "header",
      avatar(screen.bot),
      h("a.cover.grow", { href: path`#/screens/${screen.bot}` }, screen.bot),
      screenState(screen),
    ),
    screen.wanted && h("p", screen.wanted),
    meta(`on the computer ${screen.computer}`),
  );
