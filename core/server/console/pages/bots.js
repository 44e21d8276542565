import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { page } from "../lib/page.js";
import { action } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { avatar, empty, header, meta, section } from "../ui/parts.js";
import { createBot } from "./bots/form.js";
import { botState, botTitle, inForce } from "./bots/source.js";

/** @import { Bot } from "../lib/types.js" */

export const botsPage = () =>
  page({
    title: "Bots",
    watch: ["bots"],
    /** @returns {Promise<{ bots: Bot[] }>} */
    load: () => get("/v1/bots"),
    draw({ bots }) {
      const deleted = bots.filter((bot) => bot.in_force === "deleted");
      const living = bots.filter((bot) => !deleted.includes(bot));
      return [
        header(
          "Bots",
          "Changes made here are kept in the store. The fleet's files are never written.",
          action([icon("plus"), "New bot"], createBot, { class: "primary" }),
        ),
        living.length
          ? h("div.tiles", living.map(tile))
          : empty("bots", "No bots yet", "A bot needs only a name and instructions."),
        deleted.length > 0 && section("Deleted", h("div.tiles", deleted.map(tile))),
      ];
    },
  });

/** @param {Bot} bot */
const tile = (bot) =>
  h(
    "article.tile.card",
    { key: bot.name },
    h(
      "header",
      avatar(bot.name),
      h("a.cover.grow", { href: path`#/bots/${bot.name}` }, botTitle(bot)),
      botState(bot),
    ),
    bot.description && h("p.clamp", bot.description),
    meta(
      inForce(bot),
      bot.tools.length > 0 && count(bot.tools.length, "tool"),
      bot.routines.length > 0 && count(bot.routines.length, "routine"),
      bot.platforms.join(", "),
    ),
  );
