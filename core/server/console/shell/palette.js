// "Go to": pages, chats, and a task or run by its number. On a phone it is the menu.

import { get, path } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { modal } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { switchTheme } from "./theme.js";

/** @typedef {{ label: string, icon: import("../ui/icons.js").Icon, key?: string, choose: () => unknown }} Choice */

/** @param {import("./places.js").Place[]} places @param {() => unknown} signOut */
export function openPalette(places, signOut) {
  /** @type {Choice[]} */
  const choices = [
    ...places.map(({ label, icon, key, path }) => ({ label, icon, key, choose: goTo(`#/${path}`) })),
    { label: "Switch between light and dark", icon: "theme", choose: switchTheme },
    { label: "Sign out", icon: "leave", choose: signOut },
  ];
  let [text, index] = ["", 0];

  /** @returns {Choice[]} */
  function matching() {
    const [id] = /\d+$/.exec(text) ?? [];
    /** @type {Choice[]} */
    const numbered = id
      ? [
          { label: `Task ${id}`, icon: "board", choose: goTo(`#/board/${id}`) },
          { label: `Run ${id}`, icon: "runs", choose: goTo(`#/runs/${id}`) },
        ]
      : [];
    return [...choices, ...numbered].filter((choice) => choice.label.toLowerCase().includes(text));
  }

  /** @param {Choice} [choice] */
  function choose(choice) {
    if (!choice) return;
    dialog.close();
    choice.choose();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const [found, step] = [matching(), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (event.key === "Enter") choose(found[index]);
    else if (step) index = (index + step + found.length) % (found.length || 1);
    else return;
    event.preventDefault();
    draw();
  }

  function draw() {
    const options = matching().map((choice, at) =>
      h(
        "li",
        {
          id: `choice-${at}`,
          role: "option",
          "aria-selected": String(at === index),
          onclick: () => choose(choice),
        },
        icon(choice.icon),
        h("span.grow", choice.label),
        choice.key && h("kbd", `g ${choice.key}`),
      ),
    );
    patch(dialog, [
      h("input", {
        role: "combobox",
        placeholder: "A page, a bot, or a task's or run's number",
        "aria-label": "Go to",
        "aria-expanded": "true",
        "aria-controls": "choices",
        "aria-activedescendant": options.length > 0 && `choice-${index}`,
        onkeydown,
        oninput: (event) => {
          [text, index] = [event.currentTarget.value.trim().toLowerCase(), 0];
          draw();
        },
      }),
      h("ul", { id: "choices", role: "listbox", "aria-label": "Places", hidden: !options.length }, options),
      !options.length && h("p.muted", "Nothing matches."),
    ]);
    options.length && document.getElementById(`choice-${index}`)?.scrollIntoView({ block: "nearest" });
  }

  const dialog = modal("Go to", null, "palette");
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  draw();
  // On a phone, the keyboard would cover the menu.
  if (!matchMedia("(pointer: coarse)").matches) dialog.querySelector("input")?.focus();
  get("/v1/fleet").then(
    (/** @type {import("../lib/types.js").Roster} */ { rooms, bots }) => {
      for (const { name } of [...rooms, ...bots]) {
        choices.push({ label: `Chat with ${name}`, icon: "chat", choose: goTo(path`#/chat/${name}`) });
      }
      draw();
    },
    () => "The pages are still there to choose from.",
  );
}

/** @param {string} hash */
const goTo = (hash) => () => (location.hash = hash);
