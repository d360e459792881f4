/** @import { Run, Signal } from "./types.js" */
import { Diagram, layersSeen } from "./diagram.js";
import { el, refiller, setText, setTitle } from "./dom.js";
import { count, date, facts, spending } from "./format.js";
import { Output } from "./output.js";
import { Progress } from "./progress.js";
import { SignalView } from "./signal.js";
import { Timeline } from "./timeline.js";
import { oncePerFrame } from "./timing.js";
import { Tree } from "./tree.js";
import { field, notice, panel, prose, status } from "./widgets.js";

const LONGEST_TITLE = 160;

/** Shows one run. It fetches nothing itself, so it serves the shared file too. */
export class RunView {
  progress = new Progress([]);
  repaint = oncePerFrame(() => this.#paint());
  /** For the owner's buttons. */
  actions = el("div", { class: "actions" });
  /** For the owner's questions and warnings. */
  extras = el("div", { class: "extras" });
  /** @type {Run | undefined} */
  #run;
  #title = el("h1");
  #status = el("span", { role: "status" });
  #facts = el("span", { class: "muted" });
  #remarks = el("div", { class: "extras" });
  #layers = el("section", { "aria-label": "Layers" });
  #signalCount = el("span", { class: "muted" });
  #refillStatus = refiller(this.#status);
  #refillRemarks = refiller(this.#remarks);
  #refillLayers = refiller(this.#layers);
  #diagram = new Diagram([]);
  #output = new Output();
  #tree = new Tree(this.repaint);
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
    this.#signals.head.append(this.#signalCount);
    const heading = el("div", {}, this.#title, el("p", { class: "byline" }, this.#status, this.#facts));
    this.element = el(
      "div",
      { class: "page", hidden: "" },
      el("header", { class: "run-head" }, heading, this.actions),
      this.#remarks,
      this.extras,
      this.#layers,
      this.#output.element,
      this.#timeline.element,
      this.#signals.element,
    );
    addEventListener("resize", this.repaint, { signal: left });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", this.repaint, { signal: left });
  }

  /** @param {Run} run */
  show(run) {
    this.#run = run;
    const task = run.task.trim();
    const long = task.length > LONGEST_TITLE;
    const title = long ? `${task.slice(0, LONGEST_TITLE)}…` : task || `Run ${run.run}`;
    setTitle(title);
    setText(this.#title, title);
    setText(this.#facts, facts(run.brain, date(run.started), spending(run), `run ${run.run}`));
    this.#refillStatus(run.status, () => [status(run.status)]);
    this.#refillRemarks([run.error, run.error && run.status], () => [
      long && el("details", {}, el("summary", { class: "muted" }, "The whole task"), field("Task", prose(task))),
      run.error &&
        (run.status === "failed"
          ? notice("bad", "The run failed", prose(run.error))
          : notice("held", "The run stopped", prose(run.error))),
    ]);
    this.#output.show(run);
    this.element.hidden = false;
    this.repaint();
  }

  #paint() {
    if (!this.#run) return;
    const { progress } = this;
    const layers = this.#run.layers.length > 0 ? this.#run.layers : layersSeen(progress.tallies);
    this.#refillLayers(layers, () => {
      this.#diagram = new Diagram(layers);
      return [this.#diagram.element];
    });
    this.#diagram.paint(progress.tallies);
    this.#output.paint(progress);
    this.#signals.element.hidden = progress.signals.size === 0;
    setText(this.#signalCount, count(progress.signals.size, "signal"));
    this.#tree.paint(progress);
    this.#signal.paint(progress, this.#tree.chosen);
    this.#timeline.paint(progress, this.#tree.chosen);
  }
}
