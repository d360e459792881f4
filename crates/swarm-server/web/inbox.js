import * as api from "./api.js";
import { Checkpoints } from "./checkpoints.js";
import { el, setText, setTitle } from "./dom.js";
import { number } from "./format.js";
import { every, inOrder } from "./timing.js";
import { empty, problemBox } from "./widgets.js";

/** The checkpoints of all runs. It lasts as long as the tab, and so does what is typed into it. */
export class Inbox {
  badge = el("span", { class: "badge" });
  #problem = problemBox();
  #list = new Checkpoints({ linked: true, ruled: () => this.refresh() });
  #none = empty("Nothing waits for you", "When a run stops at a checkpoint, its question appears here.");
  #load = inOrder(api.checkpoints, (waiting) => {
    setText(this.badge, waiting.length > 0 ? number(waiting.length) : "");
    this.#list.show(waiting);
    this.#none.hidden = waiting.length > 0;
    this.#problem.clear();
  });

  constructor() {
    this.#none.hidden = true;
    this.refresh();
    every(3000, new AbortController().signal, () => this.refresh());
  }

  refresh() {
    return this.#load().catch(this.#problem.show);
  }

  page() {
    setTitle("Inbox");
    this.refresh();
    const parts = [this.#problem.element, this.#list.element, this.#none];
    return el("div", { class: "page narrow" }, el("h1", {}, "Inbox"), ...parts);
  }
}
