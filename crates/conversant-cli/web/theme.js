// Follows the system's light or dark theme until the button chooses the other. Runs before the first paint.

import { byId } from "./dom.js";
import { keep, recall } from "./storage.js";

const toggle = byId("theme", HTMLButtonElement);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const system = () => (prefersDark.matches ? "dark" : "light");
let chosen = recall("localStorage", "theme");

function apply() {
  const theme = chosen ?? system();
  document.documentElement.dataset.theme = theme;
  toggle.ariaPressed = String(theme === "dark");
}

toggle.addEventListener("click", () => {
  const next = (chosen ?? system()) === "dark" ? "light" : "dark";
  chosen = next === system() ? null : next;
  keep("localStorage", "theme", chosen);
  apply();
});
prefersDark.addEventListener("change", apply);
apply();
