// The page behind a hand-over's link. The token after its `#` stands in for a sign-in.

import { mountScreen } from "./lib/screen.js";

const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

const screen = mountScreen(part("screen"), { token: location.hash.slice(1) }, (state) => {
  if (state.gone) return end("This link has been used, or has expired", "Ask the bot to try again.");
  if (state.bot) part("title").textContent = `${state.bot} needs you`;
  part("wanted").textContent = state.wanted;
  part("notes").textContent = state.notes.join(" ");
  part("problem").textContent = state.problem;
  part("done").hidden = !state.driving;
});

part("done").onclick = () =>
  screen.handBack().then(
    () => end("The bot has its screen again", "You can close this page."),
    (error) => (part("problem").textContent = error.message),
  );
addEventListener("hashchange", () => location.reload());

/** @param {string} title @param {string} text */
function end(title, text) {
  screen.close();
  part("title").textContent = title;
  part("wanted").textContent = text;
  for (const id of ["done", "notes", "problem", "screen"]) part(id).hidden = true;
}
