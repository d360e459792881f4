/** @import { Waiting } from "./types.js" */
import { checkBox } from "./controls.js";
import { button, el, keepingFocus, refiller } from "./dom.js";
import { confidence, count, facts } from "./format.js";
import { keyOf, rowOf } from "./review-card.js";

const LONGEST_TEXT = 200;

/** The questions that wait, each on a line, so that many can be read and approved together. */
export class ReviewQueue {
  /** @type {Waiting[]} */
  #waiting = [];
  /** @type {Set<string>} */
  #ticked = new Set();
  #current = "";
  #list = el("ol", { class: "queue" });
  #refill = refiller(this.#list);
  #all = checkBox("Tick all that are listed", false, (checked) => this.#tickAll(checked));
  #approve;
  #open;

  /**
   * @param {(waiting: Waiting) => void} open
   * @param {(waiting: Waiting[]) => unknown} approve
   */
  constructor(open, approve) {
    this.#open = open;
    this.#approve = button("", () => approve(this.#chosen()));
    const head = el("header", {}, el("h2", {}, "Waiting"), el("div", { class: "actions" }, this.#all, this.#approve));
    this.element = el("section", { class: "panel", "aria-label": "Waiting", hidden: "" }, head, this.#list);
  }

  /**
   * @param {Waiting[]} waiting
   * @param {string} current The key of the one that is open.
   */
  show(waiting, current) {
    this.#waiting = waiting;
    this.#current = current;
    this.element.hidden = waiting.length < 2;
    this.#paint();
  }

  /** An action in doubt is never approved in passing. */
  #tickable() {
    return this.#waiting.filter(({ can_resume, can_edit }) => can_resume && can_edit);
  }

  #chosen() {
    return this.#tickable().filter((one) => this.#ticked.has(keyOf(one)));
  }

  /** @param {boolean} checked */
  #tickAll(checked) {
    this.#ticked = new Set(checked ? this.#tickable().map(keyOf) : []);
    this.#paint();
  }

  #paint() {
    const chosen = this.#chosen().length;
    this.#approve.hidden = chosen === 0;
    this.#approve.textContent = `Approve ${count(chosen, "result")}`;
    /** @type {HTMLInputElement} */ (this.#all.firstChild).checked = chosen > 0 && chosen === this.#tickable().length;
    const key = [this.#waiting.map(keyOf), this.#current, [...this.#ticked]];
    keepingFocus(this.#list, () => this.#refill(key, () => this.#waiting.map((one) => this.#line(one))));
  }

  /** @param {Waiting} waiting */
  #line(waiting) {
    const key = keyOf(waiting);
    const place = facts(waiting.brain, waiting.kind !== "run" && `row ${rowOf(waiting)}`);
    const tick = el("input", { type: "checkbox", "aria-label": `Tick ${place}`, "data-key": `tick ${key}` });
    tick.checked = this.#ticked.has(key);
    tick.disabled = !(waiting.can_resume && waiting.can_edit);
    tick.addEventListener("change", () => {
      if (!this.#ticked.delete(key)) this.#ticked.add(key);
      this.#paint();
    });
    const open = el(
      "button",
      { type: "button", "data-key": key, "aria-current": String(key === this.#current) },
      el("span", { class: "line muted" }, place),
      el("span", { class: "line" }, waiting.task.slice(0, LONGEST_TEXT)),
      el("strong", { class: "line" }, waiting.result.slice(0, LONGEST_TEXT)),
      el("span", { class: "muted" }, waiting.confidence !== null && confidence(waiting.confidence)),
    );
    open.addEventListener("click", () => this.#open(waiting));
    return el("li", {}, tick, open);
  }
}
