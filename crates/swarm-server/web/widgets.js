/** @import { Child } from "./dom.js" */
/** @import { Run } from "./types.js" */
import { Refusal } from "./api.js";
import { button, el, fill, refiller } from "./dom.js";
import { count, number, sentence, tone } from "./format.js";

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
 * One of the server's messages, which has names between backticks.
 * @param {string} text
 */
const withNames = (text) =>
  text
    .slice(0, LONGEST_TEXT)
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 === 1 ? el("code", {}, part) : part));

/** @param {string} text */
export const explanation = (text) => el("div", { class: "prose" }, ...withNames(text));

/**
 * @param {string} label
 * @param {Child[]} content
 */
export function field(label, ...content) {
  return el("div", { class: "field" }, el("p", { class: "caption" }, label), ...content);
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
 * @param {string} title It may have names between backticks.
 * @param {Child[]} content
 */
export function notice(look, title, ...content) {
  return el("div", { class: `notice ${look}` }, el("strong", {}, ...withNames(title)), ...content);
}

/** @param {unknown} error */
export function problemNotice(error) {
  const message = error instanceof Error ? error.message : String(error);
  return notice("bad", sentence(message), error instanceof Refusal && error.hint && explanation(sentence(error.hint)));
}

/**
 * Why a run has stopped, and what a person at the page can do about it.
 * @param {Run} run
 * @param {boolean} [linked]
 */
export function stopNotice({ run, kind, task, status, error, hint, limit, setback }, linked = false) {
  const link = linked && el("p", {}, el("a", { href: `#/runs/${run}` }, `Open “${task.slice(0, 80) || run}”`));
  if (setback) return notice("bad", "Your ruling is stored, but the run could not go on", explanation(setback), link);
  if (!error) return null;
  const ofTheServer = `For whoever runs this server: ${hint ?? "look at its hosts and its log"}.`;
  const step = explanation(limit ? "All that is finished is kept. It goes on once the limit is raised." : ofTheServer);
  const title =
    status === "failed" ? `The ${kind} ${kind === "run" ? "failed" : "has failures"}` : `The ${kind} stopped`;
  return notice(status === "failed" ? "bad" : "held", title, explanation(sentence(error)), step, link);
}

export const noSuchRun = () => empty("There is no such run", el("a", { href: "#/runs" }, "See all runs"));

/** @param {string[]} urls */
export function pictures(urls) {
  const images = urls.map((src, index) => el("img", { src, alt: `Picture ${index + 1} of the task` }));
  return urls.length > 0 && el("div", { class: "pictures" }, ...images);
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
      refill([String(error), error instanceof Refusal && error.hint], () => [problemNotice(error)]);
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
