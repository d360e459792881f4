/** @import { Brain } from "./types.js" */
import * as api from "./api.js";
import { choiceCard, labelled, textArea, textField } from "./controls.js";
import { el, refiller } from "./dom.js";
import { every } from "./timing.js";
import { problemBox } from "./widgets.js";

/** @typedef {{brain: string, vars: Record<string, Record<string, string>>}} Picked The variables are by brain. */

/** The served brains, and the chosen one's `Vars` as fields. */
export class BrainPicker {
  /** @type {Brain | undefined} */
  brain;
  /** @type {Brain[]} */
  #brains = [];
  #problem = problemBox();
  #choices = el("div", { class: "choices" });
  #refillChoices = refiller(this.#choices);
  element = el(
    "div",
    { class: "stack" },
    this.#problem.element,
    el("fieldset", {}, el("legend", {}, "Brain"), this.#choices),
  );
  fields = el("div", { class: "fields" });
  #refillFields = refiller(this.fields);
  #picked;
  #changed;

  /**
   * @param {Picked} picked It is changed in place.
   * @param {() => void} changed
   * @param {AbortSignal} left
   */
  constructor(picked, changed, left) {
    this.#picked = picked;
    this.#changed = changed;
    this.loaded = this.#load();
    every(3000, left, () => this.#load());
  }

  /** The values that the person has changed. */
  get vars() {
    const typed = Object.entries(this.#picked.vars[this.#picked.brain] ?? {});
    const isOpen = (/** @type {string} */ name) => this.brain?.vars.some((one) => one.name === name && !one.fixed);
    return Object.fromEntries(typed.filter(([name]) => isOpen(name)));
  }

  async #load() {
    try {
      this.#brains = await api.brains();
    } catch (error) {
      return this.#problem.show(error);
    }
    this.#problem.clear();
    this.#choose(
      this.#brains.some(({ name }) => name === this.#picked.brain) ? this.#picked.brain : this.#brains[0].name,
    );
    this.#refillChoices(this.#brains, () => this.#brains.map((brain) => this.#card(brain)));
  }

  /** @param {string} name */
  #choose(name) {
    const before = JSON.stringify(this.brain);
    const brain = this.#brains.find((brain) => brain.name === name);
    this.#picked.brain = name;
    this.brain = brain;
    this.#refillFields([name, brain?.vars], () => brain?.vars.map((variable) => this.#field(variable)) ?? []);
    if (JSON.stringify(brain) !== before) this.#changed();
  }

  /** @param {Brain} brain */
  #card({ name, description, error }) {
    const about = description && el("span", { class: "muted" }, description);
    const broken = error && el("span", { class: "held" }, "Its last edit is broken");
    return choiceCard("brain", name === this.#picked.brain, () => this.#choose(name), name, about, broken);
  }

  /** @param {Brain["vars"][number]} variable */
  #field({ name, value, fixed }) {
    const { brain, vars } = this.#picked;
    /** @param {string} text */
    const keep = (text) => {
      vars[brain] = { ...vars[brain], [name]: text };
      if (text === (value ?? "")) delete vars[brain][name];
      this.#changed();
    };
    const shown = (fixed ? value : (vars[brain]?.[name] ?? value)) ?? "";
    const control = shown.includes("\n") ? textArea(shown, keep) : textField(shown, keep);
    control.readOnly = fixed;
    return labelled(
      name,
      control,
      fixed ? "It is set when the server starts." : value === null && "Its value is not shown.",
    );
  }
}
