// What is shown stands in the address, as in `#/runs/ID?signal=1.2`, so that it can be linked to and gone back to.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

const parts = () => location.hash.split(/\?(.*)/);

export const place = () => parts()[0].split("/").slice(1);

/** @param {string} name */
export const setting = (name) => new URLSearchParams(parts()[1]).get(name) ?? "";

/** @param {Query} query Values that are empty, zero or false are left out. */
export function queryText(query) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/**
 * Changes the address without leaving the page.
 * @param {Query} changes
 */
export function remember(changes) {
  const [path, query] = parts();
  const hash = (path || "#/") + queryText({ ...Object.fromEntries(new URLSearchParams(query)), ...changes });
  if (hash !== location.hash) history.replaceState(null, "", hash);
}
