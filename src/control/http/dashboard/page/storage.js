// What outlives a reload of this tab: the token, and notes that are not sent yet.

/** Serves alone where the browser denies storage. @type {Map<string, string>} */
const memory = new Map();

/** @param {string} key */
export function recall(key) {
  try {
    return memory.get(key) ?? sessionStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} key
 * @param {string} value The empty string forgets it.
 */
export function remember(key, value) {
  memory.set(key, value);
  try {
    if (value) sessionStorage.setItem(key, value);
    else sessionStorage.removeItem(key);
  } catch {
    // It lasts until the page is reloaded.
  }
}
