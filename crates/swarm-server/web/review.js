/** @import { Ruling, Waiting, WaitingRun } from "./types.js" */
import * as api from "./api.js";
import { button, el, fill, setText } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { count } from "./format.js";
import { keyOf, ReviewCard, rowOf } from "./review-card.js";
import { ReviewQueue } from "./review-queue.js";
import { every } from "./timing.js";
import { problemBox } from "./widgets.js";

const MOST_LISTED = 100;
const MOST_OF_EACH_RUN = 10;
const MOST_UNDONE = 50;

/** @typedef {{said: string, questions: {run: string, id: string}[]}} Deed What one key or click has ruled. */

/** One question after another. Only the person ever changes the card that is open. */
export class Review {
  /** @type {Waiting[]} */
  waiting = [];
  /** @type {ReviewCard | undefined} */
  card;
  /** Counts the loads and the rulings, so that a list from before a ruling is not shown after it. */
  #turn = 0;
  #problem = problemBox();
  #holder = el("div", { class: "stack" });
  #said = el("span", { class: "muted line", "aria-live": "polite" });
  #undoButton = button("Undo", () => this.#undo(), "quiet");
  #last = el("div", { class: "actions last" }, this.#said, this.#undoButton);
  #queue = new ReviewQueue(
    (waiting) => {
      this.#open(waiting, true);
      this.card?.element.scrollIntoView({ block: "nearest" });
    },
    (many) => this.#approve(many),
  );
  element = el(
    "div",
    { class: "stack review", tabindex: "-1" },
    this.#problem.element,
    this.#last,
    this.#holder,
    this.#queue.element,
  );
  #options;

  /**
   * @param {object} options
   * @param {string} [options.run]
   * @param {number} [options.row]
   * @param {boolean} options.isAlone Whether it is all that the page is for, and so takes the focus.
   * @param {() => unknown} options.ruled
   * @param {(runs: WaitingRun[]) => void} [options.listed]
   * @param {AbortSignal} left
   */
  constructor(options, left) {
    this.#options = options;
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.#paint();
    every(3000, left, () => this.refresh());
  }

  /** What this browser has ruled in these runs, the latest last. */
  get deeds() {
    const { run, row } = this.#options;
    return loadDraft("deeds", { all: /** @type {(Deed & {row?: number})[]} */ ([]) }).all.filter(
      (deed) => !run || (deed.questions.every((question) => question.run === run) && (!row || deed.row === row)),
    );
  }

  /** @param {string} [wanted] The key of a question to open. */
  async refresh(wanted) {
    const { run, row, isAlone, listed } = this.#options;
    const turn = ++this.#turn;
    try {
      const { checkpoints, runs } = await api.checkpoints({
        run,
        row,
        limit: MOST_LISTED,
        each: run ? MOST_LISTED : MOST_OF_EACH_RUN,
      });
      if (turn !== this.#turn && !wanted) return;
      this.waiting = checkpoints.filter(({ kind }) => run || kind !== "sample");
      const current = wanted ?? (this.card && keyOf(this.card.waiting));
      const same = this.waiting.find((one) => keyOf(one) === current);
      if (wanted || !this.card || (this.waiting.length === 0 && !this.card.isChanged))
        this.#open(same ?? this.waiting[0], isAlone || Boolean(wanted));
      else this.card.isOutdated = !same;
      this.#problem.clear();
      this.#paint();
      listed?.(runs);
    } catch (error) {
      this.#problem.show(error);
    }
  }

  /**
   * @param {Waiting | undefined} waiting
   * @param {boolean} takesFocus
   */
  #open(waiting, takesFocus) {
    if (!waiting && !this.card) return;
    const hadFocus = this.element.contains(document.activeElement);
    const card = waiting && new ReviewCard(waiting, (ruling) => this.#ruled([waiting], ruling));
    this.card = card;
    fill(this.#holder, card?.element);
    // What is still hidden cannot take the focus.
    this.#paint();
    if (card && (takesFocus || hadFocus)) card.focus();
    else if (hadFocus) this.element.focus({ preventScroll: true });
  }

  #paint() {
    const last = this.deeds.at(-1);
    this.#last.hidden = !last;
    setText(this.#said, last?.said ?? "");
    this.#queue.show(this.waiting, this.card ? keyOf(this.card.waiting) : "");
    this.element.classList.toggle("unused", !last && !this.card);
  }

  /**
   * @param {Waiting[]} questions
   * @param {Ruling | null} ruling
   */
  #ruled(questions, ruling) {
    if (ruling) {
      const deed = {
        said: inWords(questions, ruling),
        row: rowOf(questions[0]),
        questions: questions.map(({ run, id }) => ({ run, id })),
      };
      this.#changeDeeds((all) => [...all.slice(1 - MOST_UNDONE), deed]);
    }
    const gone = new Set(questions.map(keyOf));
    const current = this.card && keyOf(this.card.waiting);
    const place = this.waiting.findIndex((one) => keyOf(one) === current);
    const next = this.waiting.slice(Math.max(0, place)).find((one) => !gone.has(keyOf(one)));
    this.waiting = this.waiting.filter((one) => !gone.has(keyOf(one)));
    if (current && gone.has(current)) this.#open(next ?? this.waiting[0], true);
    this.#paint();
    this.#options.ruled();
    this.refresh();
  }

  /** @param {(all: Deed[]) => Deed[]} change */
  #changeDeeds(change) {
    saveDraft("deeds", { all: change(loadDraft("deeds", { all: [] }).all) });
  }

  /** @param {Waiting[]} many */
  async #approve(many) {
    try {
      for (const run of new Set(many.map(({ run }) => run))) {
        const own = many.filter((one) => one.run === run);
        await api.approve(
          run,
          own.map(({ id }) => id),
        );
        this.#ruled(own, { ruling: "approve" });
      }
    } catch (error) {
      await this.refresh();
      this.#tell(error);
    }
  }

  async #undo() {
    const deed = this.deeds.at(-1);
    if (!deed) return;
    const forget = () =>
      this.#changeDeeds((all) => all.filter((other) => JSON.stringify(other) !== JSON.stringify(deed)));
    try {
      for (const question of deed.questions) await api.undo(question);
      forget();
      this.#options.ruled();
      await this.refresh(keyOf(deed.questions[0]));
    } catch (error) {
      if (error instanceof api.Refusal && error.status >= 400 && error.status < 500) forget();
      this.#paint();
      this.#tell(error);
    }
  }

  /**
   * It stays until the next card, which a refresh alone does not bring.
   * @param {unknown} error
   */
  #tell(error) {
    const box = problemBox();
    this.#holder.querySelector(":scope > [role=alert]")?.remove();
    this.#holder.prepend(box.element);
    this.element.classList.remove("unused");
    box.show(error);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = { PageDown: 1, PageUp: -1 }[event.key];
    const isTyping = event.target instanceof HTMLTextAreaElement;
    if (step && this.card && !isTyping) {
      const current = keyOf(this.card.waiting);
      const next = this.waiting[this.waiting.findIndex((one) => keyOf(one) === current) + step];
      event.preventDefault();
      if (next) this.#open(next, true);
    } else if (
      event.key === "z" &&
      (event.ctrlKey || event.metaKey) &&
      !this.card?.isChanged &&
      !isTyping &&
      !event.repeat
    ) {
      event.preventDefault();
      this.#undoButton.click();
    }
  }
}

/**
 * @param {Waiting[]} questions
 * @param {Ruling} ruling
 */
function inWords(questions, { ruling, text = "" }) {
  if (questions.length > 1) return `You approved ${count(questions.length, "result")}.`;
  const [{ kind, result }] = questions;
  const what = `“${result.slice(0, 60)}”${kind === "run" ? "" : ` in row ${rowOf(questions[0])}`}`;
  const sentences = {
    approve: `approved ${what}`,
    reject: `rejected ${what}`,
    retry: `sent back ${what}`,
    edit: `changed ${what} to “${text.slice(0, 60)}”`,
  };
  return `You ${sentences[ruling]}.`;
}
