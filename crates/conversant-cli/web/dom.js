// Builds and finds elements. A string child always becomes a text node, so no text can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  fill(node, ...children);
  return node;
}

/**
 * Replaces the children of `node`, passing over the absent ones.
 * @param {Element} node
 * @param {Child[]} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function byId(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new Error(`the page has no ${type.name} with the id ${id}`);
  return node;
}

/** @param {string} name A symbol of the page's sprite. */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "use")).setAttribute("href", `#i-${name}`);
  return svg;
}

/**
 * @param {string} classes
 * @param {(button: HTMLButtonElement) => void} onClick
 * @param {Child[]} children
 */
export function button(classes, onClick, ...children) {
  const node = element("button", { type: "button", class: classes }, ...children);
  node.addEventListener("click", () => onClick(node));
  return node;
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => void} onClick
 */
export function iconButton(name, label, onClick) {
  return Object.assign(button("button quiet square", onClick, icon(name)), { ariaLabel: label, title: label });
}

/**
 * @param {"info" | "warning" | "error"} tone
 * @param {string} text
 * @param {Child} [action]
 */
export function notice(tone, text, action) {
  const symbol = icon(tone === "info" ? "info" : "alert");
  return element("div", { class: `notice ${tone}` }, symbol, element("p", {}, text), action);
}

/**
 * Opens a modal dialog, and tells whether it was closed by the button whose value is "ok".
 * @param {HTMLDialogElement} dialog
 * @returns {Promise<boolean>}
 */
export function confirmed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "ok"), { once: true });
  });
}

/**
 * As `maxlength`, but in the bytes that the server counts.
 * @param {HTMLInputElement} input
 * @param {number} most
 */
export function limitBytes(input, most) {
  input.addEventListener("input", () => {
    const bytes = new TextEncoder().encode(input.value.trim()).length;
    input.setCustomValidity(bytes > most ? `This is too long: ${bytes} bytes, of ${most} at most.` : "");
  });
}

/**
 * @param {string} name
 * @param {string} json
 */
export function download(name, json) {
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  element("a", { href, download: name }).click();
  // Safari reads the address only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
