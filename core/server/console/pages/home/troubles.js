// What the server says has stopped or broken, each with the way to its remedy.

import { path } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { coded, count } from "../../lib/format.js";
import { action } from "../../ui/forms.js";
import { releaseButton } from "../../ui/holds.js";
import { meta, notice } from "../../ui/parts.js";
import { changeBudget } from "../team/budget.js";

/** @import { Hold, Me, Trouble } from "../../lib/types.js" */

/** @param {Trouble} trouble @param {Hold[]} holds @param {Me} me */
export const troubleNotice = (trouble, holds, me) =>
  notice(
    trouble.kind === "pause" ? "warn" : "bad",
    [
      h("p.strong", coded(trouble.what)),
      trouble.cause && h("p.plain-text", trouble.cause),
      meta(trouble.waiting > 0 && `${count(trouble.waiting, "run")} waiting`, coded(trouble.remedy)),
    ],
    remedy(trouble, holds, me),
  );

/** @param {Trouble} trouble @param {Hold[]} holds @param {Me} me */
function remedy({ kind, bot, person }, holds, me) {
  if (kind === "halt") return me.is_approver && holds.filter((hold) => hold.halt).map(releaseButton);
  if (me.role !== "admin") return null;
  if (bot) return h("a.button", { href: path`#/bots/${bot}` }, `Open ${bot}`);
  if (person) return h("a.button", { href: "#/team" }, "Open the team");
  return kind === "budget" && action("Change the budget", changeBudget);
}
