// Light or dark: the system's choice, unless this browser has made the other.

const KEY = "baton-theme";

export function applyTheme() {
  try {
    document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "";
  } catch {
    // Storage is switched off, so the system decides.
  }
}

export function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = next === system ? "" : next;
  try {
    localStorage.setItem(KEY, dataset.theme);
  } catch {
    // Storage is switched off, so the choice lasts until the tab closes.
  }
}
