// Which of a bot's definitions is in force: its file's, or one from the store.

import { badge, state } from "../../ui/parts.js";

/** @import { Bot } from "../../lib/types.js" */

/** @param {Bot} bot */
export function inForce({ in_force, file, revision }) {
  if (in_force === "file") return `from ${file}`;
  if (in_force === "deleted") return file ? `${file} is not in force` : "deleted";
  return `stored revision ${revision}${file ? `, not ${file}` : ""}`;
}

/** @param {Bot} bot */
export const botState = ({ in_force, paused, file_changed }) =>
  in_force === "deleted"
    ? state("deleted")
    : [paused && state("paused"), file_changed && badge("warn", "file edited")];

/** @param {{ name: string, display_name?: string | null }} bot */
export const botTitle = (bot) => (bot.display_name ? `${bot.display_name} (${bot.name})` : bot.name);
