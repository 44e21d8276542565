// A drafted skill, which no bot may use before a person has read it.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { hasUnseen, verbatim } from "./exact.js";
import { ask, button, field, textarea } from "./forms.js";
import { runLink } from "./links.js";
import { avatar, meta, notice, row } from "./parts.js";

/** @import { SkillDraft } from "../lib/types.js" */

/** @param {SkillDraft} draft */
export const draftRow = (draft) =>
  row(`draft ${draft.id}`, {
    lead: avatar(draft.bot),
    title: [`${draft.bot} has a draft of the skill `, h("code", draft.name)],
    below: meta(`from a ${draft.origin}`, when(draft.created), runLink(draft.run)),
    end: [
      button("Reject", () => reject(draft), { "aria-label": `Reject ${draft.name}` }),
      button("Review", () => reviewDraft(draft), { "aria-label": `Review ${draft.name}` }),
    ],
  });

/** @param {SkillDraft} draft */
export const reviewDraft = ({ id, name, bot, text, replaces }) =>
  ask({
    title: `Review ${name}`,
    verb: "Approve skill",
    wide: true,
    body: [
      replaces && notice("warn", "This replaces the skill of the same name."),
      hasUnseen(text) && [
        notice("bad", "It holds invisible characters, which are marked here."),
        verbatim(text),
      ],
      field(
        "SKILL.md",
        textarea("text", text, { class: "mono", rows: 18, spellcheck: "false" }),
        `You may edit it first. Once approved, ${bot} follows it as instructions.`,
      ),
    ],
    submit: (value) =>
      post(`/v1/skill-drafts/${id}/approve`, { text: value("text") }).then(() => `${bot} has the skill now.`),
  });

/** @param {SkillDraft} draft */
const reject = ({ id, name }) =>
  ask({
    title: `Reject ${name}?`,
    verb: "Reject",
    danger: true,
    body: h("p", "The draft is thrown away."),
    submit: () => post(`/v1/skill-drafts/${id}/reject`).then(() => "Rejected."),
  });
