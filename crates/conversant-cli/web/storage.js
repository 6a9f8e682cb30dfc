// The browser's storage, which may be switched off or full. The page then works without it.

/** @typedef {"localStorage" | "sessionStorage"} Area */

/**
 * @param {Area} area
 * @param {string} name
 */
export function recall(area, name) {
  try {
    return window[area].getItem(`conversant.${name}`);
  } catch {
    return null;
  }
}

/**
 * @param {Area} area
 * @param {string} name
 * @param {string | null} value
 */
export function keep(area, name, value) {
  try {
    // Removed first, so that a value too large to store leaves no stale one behind.
    window[area].removeItem(`conversant.${name}`);
    if (value !== null) window[area].setItem(`conversant.${name}`, value);
  } catch {
    // The value lasts until the page is reloaded.
  }
}
