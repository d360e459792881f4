/** @import { Ruling, Waiting } from "./types.js" */
import * as api from "./api.js";
import { button, el, fill, guarded, setText, submitOnControlEnter } from "./dom.js";
import { facts, number } from "./format.js";
import { notice, problemBox, prose } from "./widgets.js";

const MOST_CARDS = 30;

/** Questions for a person. An update never rebuilds or moves a card, since the user may be typing in it. */
export class Checkpoints {
  #rest = el("p", { class: "muted" });
  element = el("div", { class: "stack", tabindex: "-1", hidden: "" }, this.#rest);
  /** @type {Map<string, Card>} */
  #cards = new Map();
  #options;

  /** @param {{linked: boolean, ruled: () => unknown}} options `linked` cards point to their run. */
  constructor(options) {
    this.#options = options;
  }

  /**
   * @param {Waiting[]} waiting
   * @param {boolean} [answerable]
   */
  show(waiting, answerable = true) {
    const open = new Map(waiting.map((one) => [JSON.stringify([one.run, one.path, one.seen]), one]));
    for (const [key, card] of this.#cards) {
      if (open.has(key) || card.writing) card.outdated.hidden = open.has(key);
      else this.#remove(key);
    }
    let unshown = 0;
    for (const [key, one] of open) {
      if (this.#cards.has(key)) continue;
      if (this.#cards.size < MOST_CARDS) this.#add(key, one, answerable);
      else unshown += 1;
    }
    setText(this.#rest, `${number(unshown)} more will appear as you answer these.`);
    this.#rest.hidden = unshown === 0;
    this.element.hidden = this.#cards.size === 0;
  }

  /**
   * @param {string} key
   * @param {Waiting} waiting
   * @param {boolean} answerable
   */
  #add(key, waiting, answerable) {
    const card = new Card(waiting, this.#options.linked, (ruled) => {
      if (!ruled && card.outdated.hidden) return;
      this.element.focus({ preventScroll: true });
      this.#remove(key);
      this.#options.ruled();
    });
    if (answerable) card.offerRulings();
    this.#cards.set(key, card);
    this.#rest.before(card.element);
  }

  /** @param {string} key */
  #remove(key) {
    this.#cards.get(key)?.element.remove();
    this.#cards.delete(key);
  }
}

class Card {
  writing = false;
  outdated = notice("held", "This question is not open now", el("p", {}, "Your text stays here until you cancel."));
  #problem = problemBox();
  #controls = el("div");
  #waiting;
  #closed;

  /**
   * @param {Waiting} waiting
   * @param {boolean} linked
   * @param {(ruled: boolean) => void} closed Called after a ruling, and when the user stops writing one.
   */
  constructor(waiting, linked, closed) {
    this.#waiting = waiting;
    this.#closed = closed;
    this.outdated.hidden = true;
    const place = facts(linked && waiting.brain, waiting.layer, waiting.path);
    const link = linked && el("a", { href: `#/runs/${waiting.run}` }, "Open the run");
    this.element = el(
      "article",
      { class: "checkpoint stack", "aria-label": `Checkpoint ${waiting.path}` },
      el("header", {}, el("div", {}, el("p", { class: "muted" }, place), el("h2", {}, waiting.message)), link),
      el("div", { class: "well", tabindex: "0" }, prose(waiting.result)),
      this.outdated,
      this.#problem.element,
      this.#controls,
    );
  }

  offerRulings() {
    const { can_edit, can_retry, result } = this.#waiting;
    const buttons = [
      button("Approve", () => this.#rule({ ruling: "approve" }), "primary"),
      can_edit && button("Edit", () => this.#write("edit", "Your version", "Use this text", result)),
      can_retry && button("Retry with feedback", () => this.#write("retry", "Feedback for the model", "Retry", "")),
      button("Reject", () => this.#rule({ ruling: "reject" })),
    ];
    fill(this.#controls, el("div", { class: "actions" }, ...buttons));
  }

  /**
   * @param {"edit" | "retry"} ruling
   * @param {string} label
   * @param {string} verb
   * @param {string} text
   */
  #write(ruling, label, verb, text) {
    const input = el("textarea", { rows: ruling === "edit" ? "8" : "3", required: "" });
    const submit = el("button", { type: "submit", class: "primary" }, verb);
    const cancel = button("Cancel", () => {
      this.writing = false;
      this.#problem.clear();
      this.offerRulings();
      this.#controls.querySelector("button")?.focus();
      this.#closed(false);
    });
    const actions = el("div", { class: "actions" }, submit, cancel);
    const form = el("form", { class: "stack" }, el("label", {}, label, input), actions);
    const send = () => this.#rule({ ruling, text: input.value });
    form.addEventListener("submit", guarded(submit, send));
    submitOnControlEnter(input);
    input.value = text;
    this.writing = true;
    fill(this.#controls, form);
    input.focus();
  }

  /** @param {Ruling} ruling */
  async #rule(ruling) {
    try {
      await api.rule(this.#waiting, ruling);
      this.#closed(true);
    } catch (error) {
      this.#problem.show(error);
    }
  }
}
