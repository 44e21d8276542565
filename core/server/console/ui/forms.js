// Buttons that call the API, fields, and dialogs. A refusal is shown, and what was typed stays.

import { reason } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { coded, sentence } from "../lib/format.js";
import { keep, kept } from "../lib/kept.js";
import { icon } from "./icons.js";

/** @import { Child, Props } from "../lib/dom.js" */
/** @typedef {(name: string) => string} Values What a form's field holds. */

const TOAST_MS = { good: 4000, bad: 9000 };

/** Sends `done` after each change that this browser made, so that the page does not wait for the stream. */
export const changes = new EventTarget();

/** What a dialog's `submit` gives to keep it open. */
export const STAY = Symbol("stay");

/** @type {WeakSet<Element>} */
const working = new WeakSet();

/** @param {string} text @param {keyof typeof TOAST_MS} [tone] */
export function toast(text, tone = "good") {
  const note = h(
    "div.toast",
    { class: tone },
    icon(tone === "good" ? "check" : "warning"),
    h("span", coded(text)),
  );
  document.getElementById("toasts")?.append(note);
  setTimeout(() => note.remove(), TOAST_MS[tone]);
}

/**
 * Runs `job` unless `source` is already running one.
 * @param {Element} source
 * @param {() => Promise<unknown>} job If it gives a string, that is shown.
 * @param {(message: string) => void} [onRefusal]
 */
export async function attempt(source, job, onRefusal = (message) => toast(message, "bad")) {
  if (working.has(source)) return;
  working.add(source);
  source.setAttribute("aria-busy", "true");
  try {
    const result = await job();
    if (typeof result === "string") toast(result);
  } catch (error) {
    onRefusal(sentence(reason(error)));
  } finally {
    working.delete(source);
    source.removeAttribute("aria-busy");
    changes.dispatchEvent(new Event("done"));
  }
}

/** @param {Child} label @param {() => unknown} onclick @param {Props} [props] */
export const button = (label, onclick, props = {}) =>
  h("button", { type: "button", onclick, ...props }, label);

/**
 * A button that calls the API. A double click counts once, since by its second half the next item's button may
 * have moved under the pointer.
 * @param {Child} label
 * @param {() => Promise<unknown>} job
 * @param {Props} [props]
 */
export const action = (label, job, props = {}) =>
  h(
    "button",
    { type: "button", onclick: (event) => event.detail < 2 && attempt(event.currentTarget, job), ...props },
    label,
  );

/** @param {string} label @param {Child} control @param {Child} [hint] */
export const field = (label, control, hint) =>
  h("div.field", h("label", h("span", label), control), hint && h("small.muted", hint));

/** @param {string} name @param {Props} [props] */
export const input = (name, props = {}) => h("input", { name, autocomplete: "off", ...props });

/** @param {string} name @param {string} [text] @param {Props} [props] */
export const textarea = (name, text = "", props = {}) => h("textarea", { name, rows: 3, ...props }, text);

/** @param {string} name @param {Child} label @param {Props} [props] */
export const checkbox = (name, label, props = {}) =>
  h("label.check", h("input", { type: "checkbox", name, ...props }), h("span", label));

/**
 * Boxes of one name, which `checkedIn` reads.
 * @param {string} legend
 * @param {string} name
 * @param {[value: string, label: Child][]} options
 * @param {string[]} chosen
 */
export const choices = (legend, name, options, chosen) =>
  h(
    "fieldset",
    h("legend", legend),
    h(
      "div.choices",
      options.map(([value, label]) => checkbox(name, label, { value, checked: chosen.includes(value) })),
    ),
  );

/** @param {HTMLFormElement} form @param {string} name */
export const checkedIn = (form, name) => new FormData(form).getAll(name).map(String);

/**
 * @param {string} name
 * @param {(string | [value: string, label: string])[]} options
 * @param {string} [chosen]
 * @param {Props} [props]
 */
export function select(name, options, chosen, props = {}) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  return h(
    "select",
    { name, ...props },
    pairs.map(([value, label]) => h("option", { key: value, value, selected: value === chosen }, label)),
  );
}

/** @param {HTMLFormElement} form @returns {Values} */
export function valuesOf(form) {
  const data = new FormData(form);
  return (name) => String(data.get(name) ?? "");
}

/**
 * Opens a modal dialog, which is removed when it closes.
 * @param {string} label
 * @param {Child} content
 * @param {string} [kind] A class.
 */
export function modal(label, content, kind) {
  const dialog = /** @type {HTMLDialogElement} */ (
    h("dialog", { class: kind, "aria-label": label }, content)
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A form in a dialog. It closes once `submit` has succeeded. What was typed is there again after Esc or a reload.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.body
 * @param {string} question.verb The button's label.
 * @param {(values: Values, form: HTMLFormElement) => Promise<unknown>} question.submit
 * @param {boolean} [question.danger]
 * @param {boolean} [question.wide]
 */
export function ask({ title, body, verb, submit, danger, wide }) {
  const refusal = h("p.refusal", { role: "alert" });
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function onsubmit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    const job = () => submit(valuesOf(form), form).then((result) => (result !== STAY && finish(), result));
    patch(refusal, null);
    attempt(form, job, (message) => patch(refusal, coded(message)));
  }
  const buttons = [
    button("Cancel", finish),
    h("button", { class: danger ? "danger solid" : "primary" }, verb),
  ];
  const form = h("form.stack", { onsubmit }, h("h2", title), body, refusal, h("div.actions.end", buttons));
  const dialog = modal(title, form, wide ? "wide" : undefined);
  const forget = keepTyped(form, title, Boolean(danger));
  function finish() {
    forget();
    dialog.close();
  }
}

/**
 * Restores what was last typed into a form that began the same, and keeps what is typed now. Gives the way to forget it.
 * @param {HTMLElement} form
 * @param {string} title
 * @param {boolean} onlyText A choice that destroys something must be made anew.
 */
function keepTyped(form, title, onlyText) {
  const controls = /** @type {HTMLInputElement[]} */ ([
    ...form.querySelectorAll(
      onlyText ? "textarea" : ":is(input, textarea, select):not(.masked, [type=password])",
    ),
  ]);
  const read = () =>
    controls.map((control) => (control.type === "checkbox" ? control.checked : control.value));
  const [name, start] = [`${location.hash}/${title}`, JSON.stringify(read())];
  /** @type {{ start: string, values: (string | boolean)[] } | null} */
  const before = kept(name);
  form.addEventListener("input", () => keep(name, { start, values: read() }));
  if (before?.start === start) {
    controls.forEach((control, index) => {
      const value = before.values[index];
      Object.assign(control, typeof value === "boolean" ? { checked: value } : { value });
    });
    controls[0]?.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return () => keep(name, null);
}

export const randomId = () => crypto.getRandomValues(new BigUint64Array(1)).join("").slice(0, 12);

/** An object without the keys that were left empty. @param {Record<string, unknown>} values */
export const filled = (values) =>
  Object.fromEntries(
    Object.entries(values).filter(([, value]) => value !== "" && value !== undefined && value !== null),
  );

/** Names or hosts, parted by commas or spaces. @param {string} text */
export const listOf = (text) => text.split(/[\s,]+/).filter(Boolean);
