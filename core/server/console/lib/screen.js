// A bot's browser screen: shows it, and passes on what the person does. It imports nothing, since the page
// behind a hand-over's link uses it too.

/**
 * @typedef {object} ScreenState
 * @property {string} bot
 * @property {string} computer
 * @property {"nobody" | "run" | "person"} holder
 * @property {number | null} run
 * @property {string | null} person Who has taken it over.
 * @property {string | null} wanted What the bot has asked a person to do.
 * @property {boolean} recording
 * @property {string | null} until
 * @property {boolean} driving Whether it takes input from this page.
 * @property {string} url Empty while no page is open.
 * @property {string[]} notes The latest dialogs, new tabs and downloads.
 * @property {number | null} steps How many have been recorded. `null` once the recording is full.
 * @property {string | null} problem
 * @property {boolean} gone The server will not show it to this page.
 */

/** @typedef {{kind: string, [detail: string]: string | number | boolean}} Input */
/** @typedef {{bot: string, person: string} | {token: string}} Seat Someone signed in, or a hand-over's link. */

const [WIDTH, HEIGHT] = [1280, 800];
const [DRIVING_PAUSE, WATCHING_PAUSE, TROUBLED_PAUSE] = [200, 700, 2000];
/** The most that the server takes at once. */
const BATCH = 100;

/**
 * @param {HTMLElement} host
 * @param {Seat} seat
 * @param {(state: ScreenState) => void} onState Called whenever the state has changed.
 */
export function mountScreen(host, seat, onState) {
  const call = caller(seat);
  /** @type {ScreenState} */
  let state = {
    ...{ bot: "", computer: "", holder: "nobody", run: null, person: null, wanted: null, recording: false },
    ...{ until: null, driving: false, url: "", notes: [], steps: null, problem: null, gone: false },
  };
  let [open, frame, lookFailed, changes] = [true, "", false, 0];
  const sender = queue(
    (inputs) => call("POST", "/input", { inputs }),
    (problem) => update({ problem }),
  );
  const view = draw(host, "bot" in seat, (input) => {
    if (!state.driving) return;
    if (input.kind !== "move") update({ problem: null });
    sender.add(input);
  });

  /** @param {Partial<ScreenState>} change */
  function update(change) {
    const before = JSON.stringify(state);
    state = { ...state, ...change };
    if (!open || JSON.stringify(state) === before) return;
    view.show(state);
    onState(state);
  }

  async function look() {
    const asked = changes;
    const { jpeg, frame: latest, options, notes, ...seen } = await call("GET", `?seen=${frame}`);
    // The screen changed hands while this answer was on its way.
    if (asked !== changes) return;
    if (jpeg || !latest) await view.paint(jpeg);
    frame = latest ?? "";
    view.offer(options);
    update({ ...seen, ...(notes.length && { notes }), ...(lookFailed && { problem: null, gone: false }) });
    lookFailed = false;
  }

  async function watch() {
    while (open) {
      if (!document.hidden) {
        await look().catch((error) => {
          lookFailed = true;
          update({ problem: error.message, gone: [401, 403, 404].includes(error.cause) });
        });
      }
      const pause = lookFailed ? TROUBLED_PAUSE : state.driving ? DRIVING_PAUSE : WATCHING_PAUSE;
      await new Promise((wake) => setTimeout(wake, pause));
    }
  }

  /** Waits for the input under way, so that none is lost. @param {string} route @param {object} body */
  async function order(route, body) {
    await sender.drained();
    const answer = await call("POST", route, body);
    changes++;
    return answer;
  }

  /** @param {boolean} record */
  async function take(record) {
    update({ ...(await order("/take-over", { record })), problem: null, notes: [] });
    view.focus(state.url.startsWith("http"));
  }

  watch();
  return {
    takeOver: () => take(false),
    teach: () => take(true),
    handBack: async () => update(await order("/hand-back", {})),
    /** Gives the draft. @param {string} name @param {string} description @returns {Promise<any>} */
    async finishTeaching(name, description) {
      const draft = await order("/draft", { name, description });
      update({ holder: "nobody", person: null, driving: false, recording: false });
      return draft;
    },
    close() {
      open = false;
      host.replaceChildren();
    },
  };
}

/** A refusal's `cause` is its status. @param {Seat} seat */
function caller(seat) {
  const base = "bot" in seat ? `/v1/screens/${encodeURIComponent(seat.bot)}` : "/v1/hand-over";
  const headers = new Headers({ "Content-Type": "application/json" });
  if ("bot" in seat) headers.set("Baton-Person", encodeURIComponent(seat.person));
  else {
    // The link works only in the tab that opened it first, which this tells from any other.
    sessionStorage["claim"] ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
    headers.set("Baton-Claim", sessionStorage["claim"]);
    headers.set("Authorization", `Bearer ${encodeURIComponent(seat.token)}`);
  }
  /** @type {(method: string, route: string, body?: object) => Promise<any>} */
  return async (method, route, body) => {
    const request = { method, headers, body: body && JSON.stringify(body) };
    const response = await fetch(base + route, { ...request, cache: "no-store" }).catch(() => {
      throw new Error("Baton cannot be reached.");
    });
    const answer = await response.json().catch(() => null);
    if (response.ok) return answer;
    throw new Error(answer?.error?.message ?? `The server answered ${response.status}.`, {
      cause: response.status,
    });
  };
}

/**
 * One request at a time, so that keys arrive in order. Movements that pile up meanwhile are merged.
 * @param {(inputs: Input[]) => Promise<unknown>} post
 * @param {(problem: string) => void} onProblem
 */
function queue(post, onProblem) {
  /** @type {Input[]} */
  const waiting = [];
  let sent = Promise.resolve();
  async function send() {
    if (!waiting.length) return;
    await post(waiting.splice(0, BATCH)).catch((error) => onProblem(error.message));
  }
  return {
    /** @param {Input} input */
    add(input) {
      const last = waiting.at(-1);
      if (last?.kind === "wheel" && input.kind === "wheel")
        last.down = Number(last.down) + Number(input.down);
      else if (last?.kind === "move" && input.kind === "move") Object.assign(last, input);
      else waiting.push(input);
      sent = sent.then(send);
    },
    drained: () => sent,
  };
}

/** @param {HTMLElement} host @param {boolean} roams May go to any address. @param {(input: Input) => void} send */
function draw(host, roams, send) {
  const canvas = make("canvas", {
    width: WIDTH,
    height: HEIGHT,
    hidden: true,
    ariaLabel: "The bot's screen",
  });
  Object.assign(canvas.style, { display: "block", width: "100%", maxWidth: `${WIDTH}px`, margin: "auto" });
  canvas.style.outlineOffset = "-2px";
  const address = field({ ariaLabel: "Address", placeholder: "Go to an address", inputMode: "url" });
  const text = field({ ariaLabel: "Text to type", placeholder: "No keyboard? Type here", type: "password" });
  /** @param {string} label @param {Input} input */
  const button = (label, input) =>
    make("button", { type: "button", textContent: label, onclick: () => send(input) });
  const middle = { kind: "wheel", x: WIDTH / 2, y: HEIGHT / 2 };

  address.readOnly = !roams;
  const above = roams
    ? row(button("Back", { kind: "back" }), address, make("button", { textContent: "Go" }))
    : row(address);
  const choices = row();
  const below = row(
    text,
    make("button", { textContent: "Type" }),
    button("Enter", { kind: "key", key: "Enter" }),
    button("Scroll up", { ...middle, down: -HEIGHT / 2 }),
    button("Scroll down", { ...middle, down: HEIGHT / 2 }),
    button("Say yes to the next dialog", { kind: "accept" }),
  );
  // An address that is being typed stays, also while the focus is on its way to Go.
  let typing = false;
  address.oninput = () => (typing = true);
  canvas.onfocus = () => (typing = false);
  above.onsubmit = (event) => {
    event.preventDefault();
    typing = false;
    const url = address.value.trim();
    if (url && roams) send({ kind: "open", url: url.includes("://") ? url : `https://${url}` });
    canvas.focus();
  };
  below.onsubmit = (event) => {
    event.preventDefault();
    if (text.value) send({ kind: "paste", text: text.value });
    text.value = "";
  };
  listen(canvas, send, () => address.focus());
  const hint = make("small", {
    textContent: "Click the page, then type. Shift+Esc leaves it.",
    className: "muted",
  });
  below.append(hint);
  host.replaceChildren(above, choices, canvas, below);

  let offered = "[]";
  return {
    /** @param {ScreenState} state */
    show({ driving, url }) {
      for (const part of [above, below]) part.style.display = driving ? "flex" : "none";
      canvas.tabIndex = driving ? 0 : -1;
      canvas.style.touchAction = driving ? "pinch-zoom" : "auto";
      if (!typing && document.activeElement !== address) address.value = url === "about:blank" ? "" : url;
    },
    /** @param {string | null} jpeg */
    async paint(jpeg) {
      canvas.hidden = !jpeg;
      if (!jpeg) return;
      const bytes = Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0));
      const image = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
      canvas.getContext("2d")?.drawImage(image, 0, 0, WIDTH, HEIGHT);
      image.close();
    },
    /** Chromium draws a drop-down list outside the image. @param {string[]} options */
    offer(options) {
      if (offered === (offered = JSON.stringify(options))) return;
      choices.replaceChildren(...options.map((option) => button(option, { kind: "choose", option })));
      Object.assign(choices.style, {
        display: options.length ? "flex" : "none",
        maxHeight: "9em",
        overflow: "auto",
      });
    },
    /** @param {boolean} onPage */
    focus: (onPage) => (onPage ? canvas : address).focus(),
  };
}

/** @param {HTMLCanvasElement} canvas @param {(input: Input) => void} send @param {() => void} leave */
function listen(canvas, send, leave) {
  const isDriven = () => canvas.tabIndex === 0;
  /** @param {MouseEvent} event */
  function point(event) {
    const box = canvas.getBoundingClientRect();
    const within = (/** @type {number} */ share) => Math.min(1, Math.max(0, share));
    return {
      x: within((event.clientX - box.x) / box.width) * WIDTH,
      y: within((event.clientY - box.y) / box.height) * HEIGHT,
    };
  }
  canvas.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    send({ kind: "down", ...point(event) });
  };
  canvas.onpointerup = (event) => {
    if (event.button === 0 && event.isPrimary) send({ kind: "up", ...point(event) });
  };
  canvas.onpointermove = (event) => send({ kind: "move", held: event.buttons === 1, ...point(event) });
  canvas.onwheel = (event) => {
    if (!isDriven()) return;
    event.preventDefault();
    send({ kind: "wheel", down: event.deltaY * (event.deltaMode ? 40 : 1), ...point(event) });
  };
  canvas.onkeydown = (event) => {
    const { key, shiftKey } = event;
    // With Alt it is AltGr, which writes a character.
    const control = (event.ctrlKey || event.metaKey) && !event.altKey;
    if (!isDriven() || /^(Shift|Control|Alt|AltGraph|Meta|CapsLock|Dead|Process|Unidentified)$/.test(key))
      return;
    // The page around must not take these for its own shortcuts.
    event.stopPropagation();
    if (control && /^[cvx]$/i.test(key)) return;
    event.preventDefault();
    if (shiftKey && key === "Escape") return leave();
    send({
      kind: "key",
      key: (control ? "Control+" : "") + (shiftKey && key.length > 1 ? "Shift+" : "") + key,
    });
  };
  // Browsers send a paste to the page, and not to a canvas that has the focus.
  document.addEventListener("paste", function paste(event) {
    if (!canvas.isConnected) return document.removeEventListener("paste", paste);
    const text = event.clipboardData?.getData("text");
    if (text && document.activeElement === canvas) send({ kind: "paste", text });
  });
}

/** @param {...Node} children */
function row(...children) {
  const form = make("form", {});
  Object.assign(form.style, {
    display: "none",
    flexWrap: "wrap",
    alignItems: "center",
    gap: "6px",
    padding: "8px",
  });
  form.append(...children);
  return form;
}

/** @param {Partial<HTMLInputElement>} properties */
function field(properties) {
  const input = make("input", { autocomplete: "off", spellcheck: false, ...properties });
  Object.assign(input.style, { flex: "1 1 10em", width: "auto", minWidth: "0" });
  return input;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}
