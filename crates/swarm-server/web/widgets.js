/** @import { Child } from "./dom.js" */
import { Refusal } from "./api.js";
import { button, el, fill, refiller } from "./dom.js";
import { count, number, tone } from "./format.js";

/** Laying out megabytes of text would freeze the page. */
const LONGEST_TEXT = 20_000;
const PAGE = 50;

/** @param {string} state */
export function status(state) {
  return el("span", { class: `status ${tone(state)}` }, el("i", { class: "dot" }), state);
}

/** @param {string} text */
export function prose(text) {
  const element = el("div", { class: "prose" }, text.slice(0, LONGEST_TEXT));
  if (text.length > LONGEST_TEXT) {
    const label = `Show all ${count(text.length, "character")}`;
    element.append(
      "…\n",
      button(label, () => fill(element, text)),
    );
  }
  return element;
}

/**
 * @param {string} label
 * @param {Child[]} content
 */
export function field(label, ...content) {
  return el("div", { class: "field" }, el("h4", {}, label), ...content);
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function panel(title, ...content) {
  const head = el("header", {}, el("h2", {}, title));
  return { head, element: el("section", { class: "panel", "aria-label": title }, head, ...content) };
}

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function empty(title, ...advice) {
  return el("div", { class: "empty" }, el("strong", {}, title), el("p", {}, ...advice));
}

/**
 * @param {"bad" | "held"} look
 * @param {string} title
 * @param {Child[]} content
 */
export function notice(look, title, ...content) {
  return el("div", { class: `notice ${look}` }, el("strong", {}, title), ...content);
}

/** A place for the latest error. It takes no room while there is none. */
export function problemBox() {
  const element = el("div", { role: "alert" });
  const refill = refiller(element);
  return {
    element,
    clear: () => refill(null, () => []),
    /** @param {unknown} error */
    show(error) {
      const message = error instanceof Error ? error.message : String(error);
      const hint = error instanceof Refusal && error.hint;
      refill([message, hint], () => [notice("bad", message, hint && el("p", {}, hint))]);
    },
  };
}

/**
 * A list that builds its items a page at a time.
 * @template T
 * @param {T[]} items
 * @param {(item: T, index: number) => Node} build
 */
export function paged(items, build) {
  let shown = 0;
  const more = button("", grow, "quiet");
  const element = el("div", { class: "paged" }, more);
  function grow() {
    more.before(...items.slice(shown, shown + PAGE).map((item, index) => build(item, shown + index)));
    shown += PAGE;
    if (shown < items.length) more.textContent = `Show more (${number(items.length - shown)} left)`;
    else more.remove();
  }
  grow();
  return element;
}

/** @param {() => string} text */
export function copyButton(text) {
  const element = button(
    "Copy",
    async () => {
      element.textContent = (await copy(text())) ? "Copied" : "Could not copy";
      element.focus();
      setTimeout(() => fill(element, "Copy"), 2000);
    },
    "quiet",
  );
  element.ariaLive = "polite";
  return element;
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served to the local network over plain HTTP has no `navigator.clipboard`.
    const holder = el("textarea", { class: "unseen" }, text);
    document.body.append(holder);
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    return copied;
  }
}
