// Signs in, and then shows the console until the session ends.

import { Refusal, get, post, reason, session } from "./lib/api.js";
import { signInPage } from "./pages/sign-in.js";
import { openShell } from "./shell/shell.js";
import { applyTheme } from "./shell/theme.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let stay = new AbortController();

/** @param {import("./lib/types.js").Me} me */
function enter(me) {
  leave();
  session.person = me.person;
  session.addEventListener("ended", () => askToSignIn(""), { signal: stay.signal });
  session.addEventListener("changed", () => (leave(), start()), { signal: stay.signal });
  openShell(app, me, stay.signal);
}

/** @param {string} problem */
function askToSignIn(problem) {
  leave();
  document.title = "Sign in · Baton";
  app.replaceChildren(signInPage(problem, enter));
}

function leave() {
  session.person = "";
  stay.abort();
  stay = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

const linkedCode = () => new URLSearchParams(location.hash.slice(1)).get("sign-in");

async function start() {
  const code = linkedCode();
  // Out of the address bar and the history, before anything can fail.
  if (code) history.replaceState(null, "", "#/");
  let problem = "";
  try {
    if (code) return enter(await post("/v1/session", { code }));
  } catch (error) {
    problem = reason(error);
  }
  try {
    // Whoever opens a spent link again may well be signed in from the first time.
    enter(await get("/v1/me"));
  } catch (error) {
    askToSignIn(error instanceof Refusal && error.status === 401 ? problem : reason(error));
  }
}

applyTheme();
addEventListener("hashchange", () => linkedCode() && start());
start();
