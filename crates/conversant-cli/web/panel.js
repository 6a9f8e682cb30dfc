// Places the documents: beside the chat in a wide window, and in a modal drawer in a narrow one.

import { byId } from "./dom.js";

const panel = byId("documents", HTMLElement);
const drawer = byId("drawer", HTMLDialogElement);
const toggle = byId("toggle-documents", HTMLButtonElement);
const wide = matchMedia("(min-width: 66rem)");

/** @param {boolean} open */
export function showPanel(open) {
  panel.hidden = wide.matches && !open;
  if (wide.matches || !open) drawer.close();
  else if (!drawer.open) drawer.showModal();
  toggle.ariaExpanded = String(open);
}

function place() {
  (wide.matches ? byId("workspace", HTMLElement) : drawer).append(panel);
  showPanel(wide.matches);
}

toggle.addEventListener("click", () => showPanel(toggle.ariaExpanded !== "true"));
byId("close-drawer", HTMLButtonElement).addEventListener("click", () => drawer.close());
drawer.addEventListener("close", () => showPanel(wide.matches));
// The panel fills the drawer, so only a click on the backdrop has the drawer as its target.
drawer.addEventListener("click", (event) => event.target === drawer && drawer.close());
wide.addEventListener("change", place);
place();
