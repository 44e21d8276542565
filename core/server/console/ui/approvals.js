// A paused call, with exactly what a yes is a yes to.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence, when } from "../lib/format.js";
import { diffLines, toolArguments, verbatim } from "./exact.js";
import { action, ask, button, field, textarea } from "./forms.js";
import { icon } from "./icons.js";
import { placeLink, runLink } from "./links.js";
import { avatar, folded, meta } from "./parts.js";

/** @import { Approval, Me } from "../lib/types.js" */

/** @param {Approval} approval @param {Me} me */
export function approvalCard(approval, me) {
  const { id, bot, tool, computer, reason, requester, deadline, run, place, may_decide } = approval;
  const approve = () => post(`/v1/approvals/${id}/approve`).then(() => `Approved. ${bot} goes on.`);
  return h(
    "article.approval.card",
    { key: `approval ${id}`, "aria-label": `Approval ${id}` },
    h(
      "header",
      avatar(bot),
      h(
        "div.grow",
        h("h3", h("strong", bot), " asks to use ", h("code", tool), computer && ` on ${computer}`),
        h("small.muted", sentence(reason)),
      ),
    ),
    call(approval),
    h(
      "footer.actions",
      h(
        "div.grow",
        meta(`for ${requester}`, ["lapses ", when(deadline)], runLink(run), placeLink(place, me)),
      ),
      may_decide
        ? h(
            "div.actions",
            button("Deny", () => deny(approval)),
            action([icon("check"), "Approve"], approve, { class: "primary" }),
          )
        : h("span.muted", "Someone else decides this"),
    ),
  );
}

/** @param {Approval} approval */
function call({ arguments: given, shown, text }) {
  if (shown)
    return [
      /^@@ /m.test(shown) ? diffLines(shown) : verbatim(shown),
      folded("Arguments", toolArguments(given)),
    ];
  // JavaScript rounds a long number, and the server's own text does not.
  return isRounded(given) ? verbatim(text) : toolArguments(given);
}

/** @param {unknown} value @returns {boolean} */
const isRounded = (value) =>
  typeof value === "number"
    ? Math.abs(value) > Number.MAX_SAFE_INTEGER
    : typeof value === "object" && Object.values(value ?? {}).some(isRounded);

/** @param {Approval} approval */
const deny = ({ id, bot, tool }) =>
  ask({
    title: `Deny ${bot}'s call to ${tool}`,
    verb: "Deny",
    danger: true,
    body: field("Why, or what to do instead", textarea("note"), `Optional. ${bot} reads it.`),
    submit: (value) =>
      post(`/v1/approvals/${id}/deny`, { note: value("note") || undefined }).then(() => "Denied."),
  });
