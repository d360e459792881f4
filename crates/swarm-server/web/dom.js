/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Strings become text nodes, so nothing given here is ever parsed as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * Leaves an unchanged text alone, which keeps the user's selection in it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Like `fill`, but builds the children only if `key` differs from last time.
 * @param {Element} element
 * @returns {(key: unknown, build: () => Child[]) => void}
 */
export function refiller(element) {
  /** @type {string | undefined} */
  let last;
  return (key, build) => {
    const next = JSON.stringify(key);
    if (next !== last) fill(element, ...build());
    last = next;
  };
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {"" | "primary" | "quiet"} [look]
 */
export function button(label, action, look = "") {
  const element = el("button", { type: "button", class: look }, label);
  element.addEventListener("click", guarded(element, action));
  return element;
}

/**
 * Runs one `action` at a time. `disabled` would do that too, but it drops the keyboard's focus.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 * @returns {(event: Event) => Promise<void>}
 */
export function guarded(control, action) {
  return async (event) => {
    event.preventDefault();
    if (control.ariaDisabled) return;
    control.ariaDisabled = "true";
    try {
      await action();
    } finally {
      control.ariaDisabled = null;
    }
  };
}

/** The second half of a double click must not press a button that has only just slid under the pointer. */
export function keepDoubleClicksOnOneButton() {
  /** @type {Element | null} */
  let firstPressed = null;
  /** @param {MouseEvent} event */
  const check = (event) => {
    const pressed = event.target instanceof Element ? event.target.closest("button") : null;
    if (event.detail <= 1) firstPressed = pressed;
    if (pressed === null || pressed === firstPressed) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", check, { capture: true });
}

/**
 * Gives the focus back to the same link, or to what has the same `data-key`, after `rebuild` has replaced it.
 * @param {HTMLElement} list
 * @param {() => void} rebuild
 */
export function keepingFocus(list, rebuild) {
  /** @param {Element | null} element */
  const keyOf = (element) => element?.getAttribute("data-key") ?? element?.getAttribute("href");
  const key = list.contains(document.activeElement) && keyOf(document.activeElement);
  rebuild();
  const same = key && [...list.querySelectorAll("a, [data-key]")].find((element) => keyOf(element) === key);
  if (same instanceof HTMLElement) same.focus({ preventScroll: true });
}

/** @param {string} title */
export function setTitle(title) {
  document.title = `${title} · Swarm Brain`;
}
