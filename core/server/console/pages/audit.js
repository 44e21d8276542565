import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { exactly, words } from "../lib/format.js";
import { page } from "../lib/page.js";
import { exact } from "../ui/exact.js";
import { filter, pager, paging } from "../ui/paging.js";
import { avatar, badge, empty, header, meta, row, rows } from "../ui/parts.js";

/** @import { AuditEntry } from "../lib/types.js" */

const KINDS = [
  "allowance",
  "approval",
  "bot",
  "call",
  "computer",
  "hold",
  "mcp",
  "memory",
  "routine",
  "screen",
  "secret",
  "session",
  "setting",
  "skill",
  "token",
];

/** @param {import("../lib/page.js").Visit} visit */
export function auditPage(visit) {
  const kind = visit.query.get("kind");
  return page({
    title: "Audit trail",
    watch: ["audit"],
    /** @returns {Promise<{ audit: AuditEntry[] }>} */
    load: () => get("/v1/audit", { kind, ...paging(visit) }),
    draw({ audit: entries }) {
      const kinds = new Set([...KINDS, ...entries.map((entry) => entry.kind.split(".")[0] ?? "")]);
      return [
        header(
          "Audit trail",
          "Who allowed, refused or changed what.",
          filter(visit, "kind", "Everything", [...kinds].sort()),
        ),
        entries.length
          ? rows(entries.map(entryRow))
          : empty(
              "audit",
              "Nothing here",
              "Approvals, holds, sign-ins and changes to bots and secrets are recorded as they happen.",
            ),
        pager(visit, entries),
      ];
    },
  });
}

/** @param {AuditEntry} entry */
const entryRow = ({ id, time, kind, by, subject, detail }) =>
  row(id, {
    lead: avatar(by),
    title: [badge("plain", words(kind).replace(".", " ")), " ", exact(subject)],
    below: [
      detail && h("small.plain-text", exact(detail)),
      meta(by, h("time", { datetime: time }, exactly(time))),
    ],
  });
