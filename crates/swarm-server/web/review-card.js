/** @import { Ruling, Waiting } from "./types.js" */
import * as api from "./api.js";
import { labelled, textArea } from "./controls.js";
import { button, el, fill, guarded } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { editorFor } from "./editors.js";
import { confidence, date, facts } from "./format.js";
import { notice, pictures, problemBox, prose } from "./widgets.js";

/** @param {{run: string, id: string}} question */
export const keyOf = ({ run, id }) => `${run} ${id}`;

/** @param {Waiting} waiting */
export const rowOf = ({ path }) => Number.parseInt(path, 10);

/** One question: its task beside the proposed result, and the ways to rule on that. */
export class ReviewCard {
  #outdated = notice("held", "This question is not open now", el("p", {}, "Someone else may have ruled on it."));
  #problem = problemBox();
  #submit = el("button", { type: "submit", class: "primary" });
  #editor;
  #ruled;

  /**
   * @param {Waiting} waiting
   * @param {(ruling: Ruling | null) => void} ruled Null passes over a question that is no longer open.
   */
  constructor(waiting, ruled) {
    this.waiting = waiting;
    this.#ruled = ruled;
    this.#outdated.hidden = true;
    const draft = loadDraft(keyOf(waiting), { typed: {}, feedback: "" });
    const changed = () => {
      saveDraft(keyOf(waiting), this.#editor?.isChanged() || draft.feedback ? draft : null);
      this.#label();
    };
    this.#editor = waiting.can_edit && waiting.can_resume ? editorFor(waiting, draft.typed, changed) : undefined;
    const reject = button("Reject", () => this.#rule(() => ({ ruling: "reject" })));
    const unserved = el(
      "p",
      { class: "muted" },
      "Its brain is not served here. To rule: ",
      el("code", {}, `swarm resume ${waiting.run}`),
    );
    const form = el(
      "form",
      { class: "stack" },
      this.#editor?.element ?? proposal(waiting),
      this.#outdated,
      this.#problem.element,
      waiting.can_resume ? el("div", { class: "actions" }, this.#submit, reject) : unserved,
    );
    form.addEventListener(
      "submit",
      guarded(this.#submit, () => this.#confirm()),
    );
    const feedback = waiting.can_retry && waiting.can_resume && this.#feedbackForm(draft, changed);
    const seen = el("div");
    this.element = frame(waiting, true, seen, el("div", { class: "stack" }, form, feedback));
    // A key that is held down would rule on one question after another, unread.
    this.element.addEventListener("keydown", (event) => {
      if (
        event.repeat &&
        (event.key === "Enter" || event.key === " ") &&
        !(event.target instanceof HTMLTextAreaElement)
      )
        event.preventDefault();
    });
    api.row(waiting.run, rowOf(waiting)).then((row) => fill(seen, pictures(row.pictures)), this.#problem.show);
    this.#label();
  }

  get isChanged() {
    return Boolean(this.#editor?.isChanged());
  }

  /** @param {boolean} isOutdated */
  set isOutdated(isOutdated) {
    this.#outdated.hidden = !isOutdated;
    this.#label();
  }

  focus() {
    (this.#editor?.first ?? this.#submit).focus({ preventScroll: true });
  }

  #label() {
    this.#submit.textContent = !this.#outdated.hidden
      ? "Go on to the next"
      : this.isChanged
        ? "Use my correction"
        : "Approve";
  }

  /**
   * @param {{feedback: string}} draft
   * @param {() => void} changed
   */
  #feedbackForm(draft, changed) {
    /** @param {string} text */
    const keep = (text) => {
      draft.feedback = text;
      changed();
    };
    const submit = el("button", { type: "submit" }, "Retry");
    const field = labelled("Feedback for the model", textArea(draft.feedback, keep, { rows: "2", required: "" }));
    const form = el("form", { class: "stack" }, field, el("div", { class: "actions" }, submit));
    form.addEventListener(
      "submit",
      guarded(submit, () => this.#rule(() => ({ ruling: "retry", text: draft.feedback }))),
    );
    const details = el("details", {}, el("summary", { class: "muted" }, "Retry with feedback"), form);
    details.open = draft.feedback !== "";
    return details;
  }

  #confirm() {
    if (!this.#outdated.hidden) return this.#end(null);
    return this.#rule(() => {
      const text = this.#editor?.text() ?? null;
      return text === null ? { ruling: "approve" } : { ruling: "edit", text };
    });
  }

  /** @param {() => Ruling} make */
  async #rule(make) {
    try {
      const ruling = make();
      await api.rule(this.waiting, ruling);
      this.#end(ruling);
    } catch (error) {
      this.#problem.show(error);
      if (api.isMissing(error)) this.isOutdated = true;
    }
  }

  /** @param {Ruling | null} ruling */
  #end(ruling) {
    saveDraft(keyOf(this.waiting), null);
    this.#ruled(ruling);
  }
}

/**
 * A question in a shared file.
 * @param {Waiting} waiting
 */
export const stillCard = (waiting) => frame(waiting, false, null, proposal(waiting));

/** @param {Waiting} waiting */
const proposal = ({ result }) =>
  el(
    "div",
    { class: "field" },
    el("h3", { class: "caption" }, "Proposed"),
    el("div", { class: "well", tabindex: "0" }, prose(result)),
  );

/**
 * @param {Waiting} waiting
 * @param {boolean} linked
 * @param {HTMLElement | null} seen A place for its pictures.
 * @param {HTMLElement} decision
 */
function frame(waiting, linked, seen, decision) {
  const { run, kind, brain, layer, path, asked, message, task, teaches } = waiting;
  const isRow = kind !== "run";
  const sure = waiting.confidence !== null && `${confidence(waiting.confidence)} sure`;
  const about = facts(
    brain,
    layer,
    isRow ? `row ${rowOf(waiting)}` : `signal ${path}`,
    asked && date(asked),
    sure,
    teaches && "your ruling is taught",
  );
  const link =
    linked &&
    el(
      "a",
      { href: isRow ? `#/runs/${run}/rows/${rowOf(waiting)}` : `#/runs/${run}` },
      isRow ? "Open the row" : "Open the run",
    );
  // A message that quotes the whole task would say it twice.
  const heading = task.length > 20 && message.includes(task) ? message.replace(task, "…") : message;
  const source = task.trim() && el("div", { class: "well", tabindex: "0" }, withMarks(waiting));
  return el(
    "article",
    { class: "checkpoint stack", "aria-label": `Checkpoint ${path}` },
    el("header", {}, el("div", {}, el("p", { class: "muted" }, about), el("h2", { class: "clamp" }, heading)), link),
    el(
      "div",
      { class: "beside" },
      el("div", { class: "field" }, el("h3", { class: "caption" }, "Task"), source, seen),
      decision,
    ),
  );
}

/**
 * The task, with the values that the result quotes marked.
 * @param {Waiting} waiting
 */
function withMarks({ task, fields }) {
  const quoted = Object.entries(fields).flatMap(([name, { start, end, source }]) =>
    start === undefined || end === undefined || source ? [] : [{ name, start, end }],
  );
  if (quoted.length === 0) return prose(task);
  // The server counts whole characters.
  const characters = [...task];
  const element = el("div", { class: "prose" });
  let done = 0;
  for (const { name, start, end } of quoted.sort((one, other) => one.start - other.start)) {
    if (start < done) continue;
    element.append(
      characters.slice(done, start).join(""),
      el("mark", { title: name }, characters.slice(start, end).join("")),
    );
    done = end;
  }
  element.append(characters.slice(done).join(""));
  return element;
}
