// Lists that are newest first, and paged with `before`.

import { withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { select } from "./forms.js";

/** @import { Visit } from "../lib/page.js" */

const PAGE = 50;

/** What asks the API for the page that the address names. @param {Visit} visit */
export const paging = (visit) => ({ limit: PAGE, before: visit.query.get("before") });

/** This address, with its query changed. @param {Visit} visit @param {Record<string, string | number | null>} change */
export const changed = (visit, change) =>
  withQuery(location.hash.split("?")[0] ?? "", {
    ...Object.fromEntries(visit.query),
    before: null,
    ...change,
  });

/** @param {Visit} visit @param {{ id: number }[]} items */
export const pager = (visit, items) =>
  h(
    "div.actions.end",
    visit.query.has("before") && h("a.button", { href: changed(visit, {}) }, "Newest"),
    items.length === PAGE &&
      h("a.button", { href: changed(visit, { before: items.at(-1)?.id ?? null }) }, "Older"),
  );

/** A choice that is kept in the address. @param {Visit} visit @param {string} name @param {string} all @param {string[]} options */
export const filter = (visit, name, all, options) =>
  select(name, [["", all], ...options], visit.query.get(name) ?? "", {
    "aria-label": `Filter by ${name}`,
    onchange: (event) => (location.hash = changed(visit, { [name]: event.currentTarget.value })),
  });
