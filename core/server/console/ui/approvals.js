// A paused call, with exactly what a yes is a yes to.

import { call, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence, when } from "../lib/format.js";
import { diffLines, toolArguments, verbatim } from "./exact.js";
import { action, ask, button, field, textarea } from "./forms.js";
import { icon } from "./icons.js";
import { placeLink, runLink } from "./links.js";
import { avatar, folded, meta, row } from "./parts.js";

/** @import { Allowance, Approval, Me } from "../lib/types.js" */

/** @param {Approval} approval @param {Me} me */
export function approvalCard(approval, me) {
  const { id, bot, tool, computer, reason, requester, deadline, run, place, may_decide } = approval;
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
    approval.circumstances.map((line) => h("p.plain-text", line)),
    content(approval),
    approval.lasting && h("small.muted", `A lasting yes lets ${bot} use ${approval.lasting}.`),
    h(
      "footer.actions",
      h(
        "div.grow",
        meta(`for ${requester}`, ["lapses ", when(deadline)], runLink(run), placeLink(place, me)),
      ),
      !may_decide && h("span.muted", "Someone else approves this"),
      h(
        "div.actions",
        approval.may_deny && button("Deny", () => deny(approval)),
        may_decide && [approval.is_draft && button("Edit", () => edit(approval)), yeses(approval, me)],
      ),
    ),
  );
}

/** The usual one comes last. @param {Approval} approval @param {Me} me */
function yeses({ id, bot, span: usual, lasting }, me) {
  const labels = lasting
    ? { ...(me.role === "admin" && { always: "Always" }), once: "Once", task: "For this task" }
    : { once: "Approve" };
  return Object.entries(labels)
    .sort(([a], [b]) => Number(a === usual) - Number(b === usual))
    .map(([span, label]) =>
      action(
        [span === usual && icon("check"), label],
        () => post(`/v1/approvals/${id}/approve`, { span }).then(() => `Approved. ${bot} goes on.`),
        { class: span === usual && "primary" },
      ),
    );
}

/** @param {Allowance} allowance @param {Me} me */
export const allowanceRow = ({ id, bot, allows, by, created }, me) =>
  row(id, {
    title: `${bot} may use ${allows}`,
    below: meta(`by ${by}`, when(created)),
    end:
      me.role === "admin" &&
      action("Revoke", () => call("DELETE", `/v1/allowances/${id}`).then(() => `${bot} will ask again.`), {
        "aria-label": `Revoke ${allows} for ${bot}`,
      }),
  });

/** @param {Approval} approval */
function content({ arguments: given, shown, text }) {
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

/** @param {Approval} approval */
const edit = ({ id, bot, shown }) =>
  ask({
    title: `Edit ${bot}'s draft`,
    verb: "Send",
    wide: true,
    body: field(
      "Text",
      textarea("text", shown ?? "", { rows: 12, required: true }),
      "It is sent as you leave it.",
    ),
    submit: (value) =>
      post(`/v1/approvals/${id}/approve`, { text: value("text") }).then(() => "Approved, with your text."),
  });
