// Writing a message. What is unsent survives a refusal and a visit to another page, and its text a reload.

import { post, session } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { keep, kept } from "../../lib/kept.js";
import { attempt, button, randomId, toast } from "../../ui/forms.js";
import { icon } from "../../ui/icons.js";

/** @typedef {{ id: string, text: string, files: File[] }} Unsent */

/** @type {Map<string, Unsent>} */
const unsent = new Map();
session.addEventListener("ended", () => unsent.clear());

const MIB = 1024 * 1024;
/** The server's limits. A request of 32 MiB holds this much in base64. */
const [MOST_FILES, FILE_MIB, ALL_FILES_MIB] = [10, 20, 23];

/** @param {string} to @param {string} thread @param {() => void} onSent @param {() => void} redraw */
export function composer(to, thread, onSent, redraw) {
  const key = `${to}/${thread}`;
  /** @type {Unsent} */
  const draft = unsent.get(key) ?? { id: randomId(), text: "", ...kept(key), files: [] };
  unsent.set(key, draft);

  /** The id changes with the content and only then, so that sending again after a lost answer stores it once. @param {Partial<Unsent>} change */
  function edit(change) {
    const { id, text } = Object.assign(draft, change, { id: randomId() });
    keep(key, text ? { id, text } : null);
  }

  /** @param {Iterable<File>} files */
  function attach(files) {
    for (const file of files) {
      const problem = whyNot(file, draft.files);
      if (problem) toast(`${file.name} is not attached: ${problem}.`, "bad");
      else edit({ files: [...draft.files, file] });
    }
    redraw();
  }

  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function onsubmit(event) {
    event.preventDefault();
    const box = /** @type {HTMLTextAreaElement} */ (event.currentTarget.querySelector("textarea"));
    const { id, text, files } = draft;
    if (!text.trim() && !files.length) return;
    attempt(event.currentTarget, async () => {
      await post("/v1/messages", { to, thread, id, text, files: await Promise.all(files.map(encoded)) });
      // What was typed in the meantime starts the next message.
      box.value = box.value.startsWith(text) ? box.value.slice(text.length) : box.value;
      // A redraw has copied the sent text here, and it may hold a secret that the server has masked.
      box.defaultValue = box.value;
      edit({ text: box.value, files: draft.files.filter((file) => !files.includes(file)) });
      onSent();
    });
  }

  const box = h(
    "textarea",
    {
      rows: 1,
      placeholder: `Message ${to}`,
      "aria-label": `Message ${to}`,
      oninput: ({ currentTarget }) => {
        // A hint that may warm a cache. Nothing depends on it.
        if (!draft.text) post("/v1/typing", { to, thread }).catch(() => null);
        edit({ text: currentTarget.value });
      },
      onpaste: ({ clipboardData }) => clipboardData.files.length && attach(clipboardData.files),
      onkeydown: (event) => {
        if (
          event.key !== "Enter" ||
          event.shiftKey ||
          event.isComposing ||
          matchMedia("(pointer: coarse)").matches
        )
          return;
        event.preventDefault();
        event.currentTarget.form.requestSubmit();
      },
    },
    draft.text,
  );
  const picker = h("input.unshown", {
    type: "file",
    multiple: true,
    "aria-label": "Attach files",
    onchange: ({ currentTarget }) => {
      attach(currentTarget.files);
      currentTarget.value = "";
    },
  });
  const chips = draft.files.map((file) =>
    button(
      [file.name, icon("close")],
      () => (edit({ files: draft.files.filter((other) => other !== file) }), redraw()),
      { class: "file", "aria-label": `Remove ${file.name}` },
    ),
  );
  return h(
    "form.composer",
    { onsubmit },
    h("div.actions", chips),
    h(
      "div.entry",
      h("label.button.quiet", { title: "Attach files" }, icon("plus"), picker),
      box,
      h("button.primary", { "aria-label": "Send" }, icon("send")),
    ),
  );
}

/** @param {File} file @param {File[]} attached */
function whyNot(file, attached) {
  if (file.size > FILE_MIB * MIB) return `a file may have ${FILE_MIB} MiB`;
  if (attached.length >= MOST_FILES) return `a message takes ${MOST_FILES} files`;
  const bytes = attached.reduce((sum, other) => sum + other.size, file.size);
  return bytes > ALL_FILES_MIB * MIB && `a message takes ${ALL_FILES_MIB} MiB of files. Send it in the next`;
}

/** @param {File} file */
function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const media_type = file.type || "application/octet-stream";
    reader.onload = () =>
      resolve({ name: file.name, media_type, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read`));
    reader.readAsDataURL(file);
  });
}
