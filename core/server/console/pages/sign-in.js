import { post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { coded, sentence } from "../lib/format.js";
import { attempt, field, input, valuesOf } from "../ui/forms.js";

/** @param {string} problem @param {(me: import("../lib/types.js").Me) => void} enter */
export function signInPage(problem, enter) {
  const refusal = h("p.refusal", { role: "alert" }, problem && coded(sentence(problem)));
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function onsubmit(event) {
    event.preventDefault();
    const code = valuesOf(event.currentTarget)("code")
      .trim()
      .replace(/^.*#sign-in=/, "");
    attempt(
      event.currentTarget,
      () => post("/v1/session", { code }).then(enter),
      (message) => patch(refusal, coded(message)),
    );
  }
  return h(
    "main.solo",
    h(
      "form.card",
      { onsubmit },
      h("div.brand", h("img", { src: "/console/icon.svg", alt: "", width: 28, height: 28 }), "Baton"),
      h("h1", "Sign in"),
      h(
        "p.muted",
        "Open the link that ",
        h("code", "baton serve"),
        " printed, or get a new one from ",
        h("code", "baton console"),
        ". If you are not an admin, ask one for a link.",
      ),
      field("Link or admin's token", input("code", { type: "password", required: true, autofocus: true })),
      refusal,
      h("button.primary", "Sign in"),
    ),
  );
}
