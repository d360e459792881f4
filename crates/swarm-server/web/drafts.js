// What a person has typed and not yet sent. The browser keeps it through a reload, and a restart of the server.

const PREFIX = "swarm-draft ";

/**
 * @template {object} T
 * @param {string} key
 * @param {T} blank
 * @returns {T}
 */
export function loadDraft(key, blank) {
  try {
    return { ...blank, ...JSON.parse(localStorage.getItem(PREFIX + key) ?? "{}") };
  } catch {
    return blank;
  }
}

/**
 * @param {string} key
 * @param {object | null} draft Null forgets it.
 */
export function saveDraft(key, draft) {
  try {
    if (draft) localStorage.setItem(PREFIX + key, JSON.stringify(draft));
    else localStorage.removeItem(PREFIX + key);
  } catch {
    // The browser keeps nothing, or has no room. The text is still in its field.
  }
}
