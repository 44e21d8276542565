// Deleting a bot, after showing what goes and what stays.

import { call, get, path, withQuery } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { coded } from "../../lib/format.js";
import { ask, checkbox, toast } from "../../ui/forms.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { Deletion, Touched } from "../../lib/types.js" */

/** @param {string} name */
export async function deleteBot(name) {
  /** @type {Deletion} */
  const { version, goes, stays, tasks, touched, removable } = await get(path`/v1/bots/${name}/deletion`);
  const offer = (/** @type {string} */ kind) => {
    const { own = [], shared = [] } = Object.groupBy(
      touched.filter((item) => item.kind === kind),
      (item) => (item.also_by.length ? "shared" : "own"),
    );
    return [
      list(`These ${kind}s stay in any case, since other bots use them`, shared.map(describe)),
      list(`The ${kind}s that only it touched`, own.map(describe)),
      removable.includes(`${kind}s`) && checkbox(`${kind}s`, `Remove the ${kind}s that are its alone`),
    ];
  };
  ask({
    title: `Delete ${name}?`,
    verb: "Delete bot",
    danger: true,
    wide: true,
    body: [
      h("div.pair", list("Goes", goes.map(coded)), list("Stays", stays.map(coded))),
      list(
        "Its open tasks",
        tasks.map(({ id, goal }) => h("span.clamp", `Task ${id}: ${goal}`)),
      ),
      offer("file"),
      offer("login"),
      removable.includes("memory") && checkbox("memory", "Erase its memory too, for good"),
    ],
    async submit(value) {
      const also = Object.fromEntries(
        ["files", "logins", "memory"].map((what) => [what, Boolean(value(what))]),
      );
      /** @type {Deletion} */
      const done = await call("DELETE", withQuery(path`/v1/bots/${name}`, { version, ...also }));
      const left = done.touched.filter((item) => also[`${item.kind}s`] && !item.also_by.length);
      if (left.length)
        toast(`These could not be removed: ${left.map((item) => item.name).join(", ")}.`, "bad");
      location.hash = "#/bots";
      return `${name} is deleted.`;
    },
  });
}

/** @param {string} title @param {Child[]} items */
const list = (title, items) =>
  items.length > 0 &&
  h(
    "div.prose",
    h("h3", title),
    h(
      "ul",
      items.map((item) => h("li", item)),
    ),
  );

/** @param {Touched} touched */
const describe = ({ name, computer, also_by }) => [
  h("code", name),
  ` on ${computer}`,
  also_by.length > 0 && `, also used by ${also_by.join(", ")}`,
];
