/** @import { Outcome } from "./output.js" */
/** @import { Layer, Signal } from "./types.js" */
import { remember, setting } from "./address.js";
import { dropDown, textField } from "./controls.js";
import { Diagram, layersSeen } from "./diagram.js";
import { el, refiller, setText } from "./dom.js";
import { count, number } from "./format.js";
import { Output } from "./output.js";
import { Progress } from "./progress.js";
import { SignalView } from "./signal.js";
import { Timeline } from "./timeline.js";
import { oncePerFrame } from "./timing.js";
import { Tree } from "./tree.js";
import { panel } from "./widgets.js";

const STATES = [
  "running",
  "done",
  "waiting",
  "failed",
  "skipped",
  "kept",
  "dropped",
  "passed",
  "finished",
  "suspended",
];

/** Shows how a run or a row went. It fetches nothing itself, so it serves the shared file too. */
export class RunView {
  progress = new Progress([]);
  repaint = oncePerFrame(() => this.#paint());
  /** @type {Layer[][] | undefined} */
  #plan;
  #layers = el("section", { "aria-label": "Layers" });
  #signalCount = el("span", { class: "muted" });
  #refillLayers = refiller(this.#layers);
  #diagram = new Diagram([]);
  #output = new Output();
  #tree = new Tree(setting("signal") || null, (path) => {
    remember({ signal: path });
    this.repaint();
  });
  #timeline = new Timeline((path) => {
    this.#tree.choose(path);
    this.#signal.element.firstElementChild?.scrollIntoView({ block: "nearest" });
  });
  #signal;
  #signals;

  /**
   * @param {(path: string) => Promise<Signal | undefined>} loadSignal
   * @param {AbortSignal} [left]
   */
  constructor(loadSignal, left) {
    this.#signal = new SignalView(loadSignal);
    this.#signals = panel("Signals", el("div", { class: "explorer" }, this.#tree.element, this.#signal.element));
    this.#signals.head.append(el("div", { class: "actions" }, this.#signalCount, ...this.#searchFields()));
    const parts = [this.#output.element, this.#layers, this.#timeline.element, this.#signals.element];
    this.element = el("div", { class: "page", hidden: "" }, ...parts);
    addEventListener("resize", this.repaint, { signal: left });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", this.repaint, { signal: left });
  }

  #searchFields() {
    const search = () => {
      this.#tree.search(words.value, state.value);
      this.repaint();
    };
    const changed = () => {
      remember({ find: words.value, fate: state.value });
      search();
    };
    const words = textField(setting("find"), changed, { type: "search", placeholder: "Text or path" });
    const state = dropDown([["", "Any state"], ...STATES], setting("fate"), changed);
    words.ariaLabel = "Find a signal";
    state.ariaLabel = "State of the signals";
    search();
    return [words, state];
  }

  /** @param {Outcome & {layers: Layer[][]}} run */
  show(run) {
    this.#plan = run.layers;
    this.#output.show(run);
    this.element.hidden = false;
    this.repaint();
  }

  #paint() {
    if (!this.#plan) return;
    const { progress } = this;
    const layers = this.#plan.length > 0 ? this.#plan : layersSeen(progress.tallies);
    this.#refillLayers(layers, () => {
      this.#diagram = new Diagram(layers);
      return [this.#diagram.element];
    });
    this.#diagram.paint(progress.load());
    this.#output.paint(progress);
    this.#signals.element.hidden = progress.signals.size === 0;
    this.#tree.paint(progress);
    const found = this.#tree.found === null ? "" : `${number(this.#tree.found)} of `;
    setText(this.#signalCount, found + count(progress.signals.size, "signal"));
    this.#signal.paint(progress, this.#tree.chosen);
    this.#timeline.paint(progress, this.#tree.chosen);
  }
}
