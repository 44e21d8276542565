// Lists that are newest first, and paged with `before`.

import { get, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button, input, select } from "./forms.js";

/** @import { Visit } from "../lib/page.js" */

const PAGE = 50;
const MOST_AT_ONCE = 1000;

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

/** A list that starts with one page, and grows by one at each click. */
export class Growing {
  #pages = 1;
  #hasMore = false;

  /** @param {Visit} visit @param {number} size Of a page. */
  constructor(visit, size) {
    this.visit = visit;
    this.size = size;
  }

  /**
   * @param {string} route
   * @param {Parameters<typeof get>[1]} query
   * @param {string} list The key of the answer that holds the items.
   * @param {string} [position] The key of an item that `before` takes.
   * @returns {Promise<any[]>}
   */
  async load(route, query, list, position = "id") {
    /** @type {any[]} */
    const items = [];
    const wanted = this.#pages * this.size;
    for (let isFull = true; isFull && items.length <= wanted;) {
      const limit = Math.min(wanted + 1 - items.length, MOST_AT_ONCE);
      const page = (await get(route, { ...query, limit, before: items.at(-1)?.[position] }))[list];
      items.push(...page);
      isFull = page.length === limit;
    }
    this.#hasMore = items.length > wanted;
    return items.slice(0, wanted);
  }

  /** @param {string} label */
  more(label) {
    return (
      this.#hasMore && button(label, () => ((this.#pages += 1), this.visit.reload()), { class: "quiet" })
    );
  }
}

/** Loads the page again as its text changes. @param {Visit} visit @param {string} label */
export function search(visit, label) {
  const state = {
    text: "",
    box: () =>
      input("q", {
        type: "search",
        placeholder: label,
        "aria-label": label,
        oninput: (event) => ((state.text = event.currentTarget.value.trim()), visit.reload()),
      }),
  };
  return state;
}
