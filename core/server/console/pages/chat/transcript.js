// A thread's messages, from the store and from the stream, and the answers that are still being written.

import { get } from "../../lib/api.js";

/** @import { Activity, Message, Working } from "../../lib/types.js" */
/** @typedef {{ run: number, bot: string, text: string, doing: string }} Draft */

const PAGE = 1000;

export class Transcript {
  /** @type {Map<string, Message>} In the store's order. */
  #stored = new Map();
  /** @type {Map<string, Message>} Heard of, and not yet read. They replace a draft without a flicker. */
  #heard = new Map();
  /** @type {Map<number, Draft>} */
  #drafts = new Map();
  /** @type {Set<number>} Runs that have ended. A load that was under way may still list one as open. */
  #ended = new Set();
  /** @type {string | null} */
  #after = null;
  /** @type {Working[]} The open runs, of which some have streamed nothing. */
  working = [];

  /** Reads on from the last time. @param {string} to @param {string} thread @returns {Promise<string>} The baton's holder. */
  async read(to, thread) {
    for (;;) {
      /** @type {{ messages: Message[], owner: string, next: string | null, working: Working[] }} */
      const { messages, owner, next, working } = await get("/v1/messages", {
        to,
        thread,
        after: this.#after,
        limit: PAGE,
      });
      for (const message of messages) this.#stored.set(message.id, message);
      this.#after = next ?? this.#after;
      if (messages.length < PAGE) return (this.#catchUp(working), owner);
    }
  }

  /** The server has the beginning of an answer that began before this page did. @param {Working[]} working */
  #catchUp(working) {
    for (const { run } of this.working)
      if (!working.some((open) => open.run === run)) this.#drafts.delete(run);
    this.working = working;
    for (const open of working) {
      if (open.text.length > (this.#drafts.get(open.run)?.text.length ?? 0))
        this.#drafts.set(open.run, { ...open });
    }
  }

  /** Whether some of an answer is missing before this piece of it. @param {Activity} event */
  skips({ type, run = 0, at = 0 }) {
    return type === "text" && at > [...(this.#drafts.get(run)?.text ?? "")].length;
  }

  /** @param {Activity} event One of this thread's, or one that has no place. @returns {boolean} Whether to draw again. */
  hear(event) {
    const { type, run = 0, bot = "" } = event;
    const draft = this.#drafts.get(run) ?? { run, bot, text: "", doing: "working" };
    if (type === "run" && event.state === "done") this.#ended.add(run);
    if (type === "text")
      this.#drafts.set(run, { ...draft, text: [...draft.text].slice(0, event.at).join("") + event.text });
    else if (type === "status") this.#drafts.set(run, { ...draft, doing: event.text ?? draft.doing });
    else if (type === "tool") this.#drafts.set(run, { ...draft, doing: `using ${event.name}` });
    else if (type === "retract" || (type === "run" && event.state !== "running"))
      return this.#drafts.delete(run);
    else if (type === "gap") this.#drafts.clear();
    else if (type === "message") this.#arrive(/** @type {Message & Activity} */ (event));
    else return false;
    return true;
  }

  /** @param {Message} message */
  #arrive(message) {
    this.#heard.set(message.id, message);
    if (message.source !== "bot") return;
    for (const draft of this.#drafts.values()) if (draft.bot === message.from) this.#drafts.delete(draft.run);
  }

  messages() {
    for (const id of this.#heard.keys()) if (this.#stored.has(id)) this.#heard.delete(id);
    return [...this.#stored.values(), ...this.#heard.values()];
  }

  /** @returns {Draft[]} */
  drafts() {
    const quiet = this.working.filter(({ run }) => !this.#drafts.has(run));
    const all = [...this.#drafts.values(), ...quiet.map((run) => ({ ...run, text: "" }))];
    return all.filter(({ run }) => !this.#ended.has(run));
  }
}
