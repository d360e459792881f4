/** @import { Progress } from "./progress.js" */
/** @import { Answer, Run } from "./types.js" */
import { el, refiller, setText } from "./dom.js";
import { confidence, count, facts } from "./format.js";
import { copyButton, field, paged, panel, prose } from "./widgets.js";

/** @typedef {Pick<Run, "status" | "results" | "answers" | "sources">} Outcome */

const MOST_DRAFTS = 3;

/** The replies being written while a run works, and its results afterwards. */
export class Output {
  /** @type {string[]} */
  #results = [];
  #resultList = el("div", { class: "results stack" });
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

  /** @param {Outcome} outcome */
  show({ status, results, answers, sources }) {
    this.#results = results;
    this.#draftPanel.element.hidden = status !== "running";
    this.#resultPanel.element.hidden = status === "running" || (status !== "done" && results.length === 0);
    this.#refillResults([results, answers, sources], () => [
      results.length === 0 && el("p", { class: "muted" }, "The run ended with no result."),
      paged(results, (result, index) => answer(result, answers[index])),
      sources.length > 0 && el("div", { class: "sources" }, field("Sources that it was shown", paged(sources, source))),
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

/**
 * @param {string} text
 * @param {Answer | undefined} about
 */
function answer(text, about) {
  const formatted = el("div", { class: "markdown" });
  // The server has cleaned it, and the page's policy would run no script in it and load nothing.
  formatted.innerHTML = about?.html ?? "";
  const sure = typeof about?.confidence === "number" && `Confidence ${confidence(about.confidence)}`;
  const certainty = facts(sure, about?.unsure && "It is unsure of this");
  const remark = certainty && el("p", { class: about?.unsure ? "held" : "muted" }, certainty);
  return el("div", { class: "answer" }, about?.html ? formatted : prose(text), remark);
}

/** @param {Run["sources"][number]} source */
function source({ citation, text }) {
  return el("details", {}, el("summary", {}, citation), el("div", { class: "well", tabindex: "0" }, prose(text)));
}

function draftBox() {
  const label = el("p", { class: "caption line" });
  const text = el("div", { class: "prose" });
  return { label, text, element: el("div", { hidden: "" }, label, el("div", { class: "tail" }, text)) };
}
