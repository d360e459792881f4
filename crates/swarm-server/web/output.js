/** @import { Progress } from "./progress.js" */
/** @import { Run } from "./types.js" */
import { el, refiller, setText } from "./dom.js";
import { count, facts } from "./format.js";
import { copyButton, paged, panel, prose } from "./widgets.js";

const MOST_DRAFTS = 3;

/** The replies being written while a run works, and its results afterwards. */
export class Output {
  /** @type {string[]} */
  #results = [];
  #resultList = el("div", { class: "results", tabindex: "0" });
  #refillResults = refiller(this.#resultList);
  #resultPanel = panel("Result", this.#resultList);
  #drafts = Array.from({ length: MOST_DRAFTS }, draftBox);
  #quiet = el("p", { class: "muted" }, "Replies appear here as they are written.");
  #draftPanel = panel(
    "Being written",
    el("div", { class: "drafts" }, this.#quiet, ...this.#drafts.map(({ element }) => element)),
  );
  #noteCount = el("summary");
  #noteList = el("ul");
  #refillNotes = refiller(this.#noteList);
  #notes = el("details", { class: "notes muted" }, this.#noteCount, this.#noteList);
  element = el("div", { class: "output" }, this.#draftPanel.element, this.#resultPanel.element, this.#notes);

  constructor() {
    this.#resultPanel.head.append(copyButton(() => this.#results.join("\n\n")));
    this.#resultPanel.element.hidden = this.#draftPanel.element.hidden = this.#notes.hidden = true;
  }

  /** @param {Run} run */
  show({ status, results }) {
    this.#results = results;
    this.#draftPanel.element.hidden = status !== "running";
    this.#resultPanel.element.hidden = status === "running" || (status !== "done" && results.length === 0);
    this.#refillResults(results, () => [
      results.length > 0 ? paged(results, prose) : el("p", { class: "muted" }, "The run ended with no result."),
    ]);
  }

  /** @param {Progress} progress */
  paint({ drafts, signals, notes }) {
    const next = drafts.values();
    for (const { element, label, text } of this.#drafts) {
      const draft = next.next().value;
      element.hidden = !draft;
      if (!draft) continue;
      setText(label, facts(signals.get(draft.path)?.signal.layer, draft.path));
      setText(text, draft.text);
    }
    this.#quiet.hidden = drafts.size > 0;
    this.#notes.hidden = notes.length === 0;
    setText(this.#noteCount, `${count(notes.length, "note")}: ${notes.at(-1)}`);
    this.#refillNotes(notes, () => notes.map((note) => el("li", {}, note)));
  }
}

function draftBox() {
  const label = el("h4", { class: "line" });
  const text = el("div", { class: "prose" });
  return { label, text, element: el("div", { hidden: "" }, label, el("div", { class: "tail" }, text)) };
}
