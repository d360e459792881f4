/** @import { Tally } from "./progress.js" */
/** @import { Layer } from "./types.js" */
import { el, refiller } from "./dom.js";
import { facts, number, tone } from "./format.js";

/** Past this, a cell stands for several signals. */
const MOST_CELLS = 36;
const TONE_ORDER = ["good", "bad", "held", "busy", "idle"];

/** A brain's layers in a row, with the members of a parallel group above one another. */
export class Diagram {
  /** @type {ReturnType<typeof box>[]} */
  #boxes = [];

  /** @param {Layer[][]} layers */
  constructor(layers) {
    const stages = layers.map((members) => {
      const boxes = members.map(box);
      this.#boxes.push(...boxes);
      return el("li", {}, ...boxes.map(({ element }) => element));
    });
    this.element = el("ol", { class: "diagram", tabindex: "0", "aria-label": "The layers in their order" }, ...stages);
  }

  /** @param {Map<number, Map<string, number>>} load */
  paint(load) {
    this.#boxes.forEach(({ element, refill }, index) => {
      const states = [...(load.get(index) ?? [])].filter(([, amount]) => amount > 0);
      states.sort(([one], [other]) => TONE_ORDER.indexOf(tone(one)) - TONE_ORDER.indexOf(tone(other)));
      element.classList.toggle(
        "active",
        states.some(([state]) => state === "running"),
      );
      refill(states, () => work(states));
    });
  }
}

/**
 * For a run that did not record its layers.
 * @param {Map<number, Tally>} tallies
 * @returns {Layer[][]}
 */
export function layersSeen(tallies) {
  const length = Math.max(-1, ...tallies.keys()) + 1;
  return Array.from({ length }, (_, index) => [{ name: tallies.get(index)?.name ?? `layer${index + 1}`, steps: [] }]);
}

/** @param {Layer} layer */
function box({ name, steps }) {
  const load = el("div", { class: "load" });
  const description = el("p", { class: "muted" }, steps.join(", "));
  const element = el("div", { class: "layer" }, el("strong", {}, name), description, load);
  return { element, refill: refiller(load) };
}

/** @param {[string, number][]} states */
function work(states) {
  const total = states.reduce((sum, [, amount]) => sum + amount, 0);
  const scale = Math.min(1, MOST_CELLS / total);
  const cells = states.flatMap(([state, amount]) =>
    Array.from({ length: Math.max(1, Math.round(amount * scale)) }, () => el("i", { class: `dot ${tone(state)}` })),
  );
  const words = facts(
    ...states.map(([state, amount]) => `${number(amount)} ${state}`),
    states.length > 1 && `${number(total)} in all`,
  );
  return [el("span", { class: "cells" }, ...cells), el("span", { class: "muted" }, words || "no tasks")];
}
