// A bot's browser or desktop, live. lib/screen.js draws it and forwards input; this page has the controls.

import { Refusal, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, sentence, when } from "../lib/format.js";
import { page } from "../lib/page.js";

import { action, ask, button, field, input } from "../ui/forms.js";
import { runLink } from "../ui/links.js";
import { back, badge, empty, header, meta, notice } from "../ui/parts.js";

/** @import { mountScreen } from "../lib/screen.js" */
/** @import { Screen } from "../lib/types.js" */
/** @typedef {ReturnType<typeof mountScreen>} Live */

/** @param {import("../lib/page.js").Visit} visit */
export function screenPage({ parts: [bot = ""], me, signal, redraw }) {
  /** @type {Live | undefined} */
  let live;
  /** @type {typeof mountScreen | undefined} Fetched only by those who open a screen. */
  let mount;
  /** @type {Partial<import("../lib/screen.js").ScreenState>} */
  let view = {};
  signal.addEventListener("abort", () => live?.close());

  async function load() {
    mount ??= (await import("../lib/screen.js")).mountScreen;
    /** @type {{ screens: Screen[] }} */
    const { screens } = await get("/v1/screens");
    const screen = screens.find((screen) => screen.bot === bot);
    if (!screen) throw new Refusal(404, `no bot with a browser is called ${bot}`);
    return screen;
  }

  return page({
    title: `${bot}'s screen`,
    watch: ["screens"],
    load,
    draw: (screen) => [
      back("#/screens", "Screens"),
      header(
        [`${bot}'s screen `, screenState(screen)],
        null,
        live && controls(screen, live, Boolean(view.driving)),
      ),
      screen.wanted && notice("warn", [`${bot} asks for a person: `, screen.wanted]),
      view.problem && notice("bad", sentence(view.problem)),
      h(
        "div.card.window",
        meta(
          !view.driving && view.url,
          screen.recording &&
            (view.steps === null ? "the recording is full" : `${count(view.steps ?? 0, "step")} recorded`),
          runLink(screen.run),
          screen.until && ["given back ", when(screen.until)],
          ...(view.notes ?? []),
        ),
        h("div.screen", { "data-keep": true }),
        view.url === "" &&
          !view.driving &&
          empty(
            "screens",
            "No page is open",
            `It shows here as soon as ${bot} opens one. Take over to sign in somewhere for it, or to teach it a job.`,
          ),
      ),
    ],
    drawn(root) {
      const host = root.querySelector(".screen");
      if (!(host instanceof HTMLElement) || host.hasChildNodes()) return;
      live?.close();
      live = mount?.(host, { bot, person: me.person }, (state) => {
        view = state;
        redraw();
      });
      redraw();
    },
  });
}

/** @param {Screen} screen */
export function screenState({ holder, person, wanted, recording }) {
  if (recording) return badge("bad", "recording");
  if (holder === "person") return badge("warn", `${person} has it`);
  if (wanted) return badge("warn", "wants a person");
  return holder === "run" ? badge("busy", "working") : badge("plain", "idle");
}

/** @param {Screen} screen @param {Live} live @param {boolean} isMine */
function controls({ bot, recording }, live, isMine) {
  const teach = action("Teach a skill", () =>
    live.teach().then(() => "Recording. Do the job once; passwords are left out."),
  );
  if (!isMine) return [teach, action("Take over", live.takeOver, { class: "primary" })];
  if (!recording) return [teach, action("Hand back", live.handBack, { class: "primary" })];
  const finish = () =>
    ask({
      title: "What did you show?",
      verb: "Make a draft",
      body: [
        field("The skill's name", input("name", { required: true, placeholder: "file-an-expense" })),
        field(
          "Description",
          input("description", { required: true }),
          `${bot} reads this to know when to use it.`,
        ),
      ],
      async submit(value) {
        await live.finishTeaching(value("name"), value("description"));
        location.hash = "#/skills";
        return "The draft is ready for review.";
      },
    });
  return [action("Discard", live.handBack), button("Finish teaching", finish, { class: "primary" })];
}
