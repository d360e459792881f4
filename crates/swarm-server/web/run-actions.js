/** @import { Child } from "./dom.js" */
/** @import { Run } from "./types.js" */
import * as api from "./api.js";
import { labelled, textField } from "./controls.js";
import { button, el, guarded, refiller } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { count } from "./format.js";
import { problemBox } from "./widgets.js";

/** @type {Record<string, string>} The limits that can be raised here, each with an example. */
const BUDGETS = { Calls: "1000", TotalCalls: "10000", Tokens: "500000", Cost: "5.00", Time: "2h", Signals: "200000" };

/** What a person can do with a run. */
export class RunActions {
  #problem = problemBox();
  #limit = el("div", { class: "extras" });
  #refillLimit = refiller(this.#limit);
  /** It goes below the buttons. */
  element = el("div", { class: "extras" }, this.#problem.element, this.#limit);
  #refillButtons;
  #acted;

  /**
   * @param {HTMLElement} buttons
   * @param {() => unknown} acted
   */
  constructor(buttons, acted) {
    this.#refillButtons = refiller(buttons);
    this.#acted = acted;
  }

  /**
   * @param {Run} run
   * @param {boolean} hasFailures
   */
  show(run, hasFailures) {
    const { status, can_resume, limit, rulings } = run;
    this.#refillButtons([status, can_resume, hasFailures, limit, rulings.waiting, Boolean(run.report)], () => [
      ...this.#steering(run, hasFailures),
      ...this.#takings(run),
      status !== "running" && this.#action("Delete", () => this.#delete(run)),
    ]);
    const key = can_resume && limit && limit in BUDGETS ? limit : null;
    this.#refillLimit(key, () => [key && this.#limitForm(run.run, key)]);
  }

  /**
   * @param {Run} run
   * @param {boolean} hasFailures
   * @returns {Child[]}
   */
  #steering({ run: id, kind, status, can_resume, limit, rulings }, hasFailures) {
    const isOneTask = kind === "run";
    const isStopped = status !== "done" && status !== "running" && (status !== "waiting" || rulings.waiting === 0);
    if (!can_resume) {
      const command = el("code", {}, `swarm resume ${id}${hasFailures ? " --retry-failed" : ""}`);
      return [
        (isStopped || hasFailures) && el("p", { class: "muted" }, "Its brain is not served here. To go on: ", command),
      ];
    }
    const review = el(
      "a",
      { class: "button primary", href: `#/review?run=${id}` },
      `Review ${count(rulings.waiting, "row")}`,
    );
    const retry = () => api.resume(id, { retry_failed: true });
    const hasOnlyFailedRows = !isOneTask && status === "failed" && hasFailures;
    return [
      !isOneTask && kind !== "sample" && rulings.waiting > 0 && review,
      status === "running" && this.#action(isOneTask ? "Cancel run" : "Stop", () => api.cancel(id)),
      isStopped &&
        !hasOnlyFailedRows &&
        !(limit && limit in BUDGETS) &&
        this.#action("Resume", () => api.resume(id), "primary"),
      status !== "running" && hasFailures && this.#action(`Retry failed ${isOneTask ? "tasks" : "rows"}`, retry),
    ];
  }

  /**
   * @param {Run} run
   * @returns {Child[]}
   */
  #takings({ run: id, kind, task, status, can_ask_again, report }) {
    const stem = task.replace(/^.*[/\\]/, "").replace(/\.\w+$/, "") || id;
    /** @param {string} format */
    const rows = (format) => () => api.download(id, "output", { format }, `${stem} results.${format}`);
    const again = async () => {
      location.hash = `#/runs/${await api.askAgain(id)}`;
    };
    return [
      can_ask_again && status !== "running" && this.#action("Ask again", again),
      kind === "batch" && this.#action("Download xlsx", rows("xlsx"), status === "done" ? "primary" : ""),
      kind === "batch" && this.#action("Download CSV", rows("csv")),
      kind === "tuning" &&
        report &&
        this.#action("Download the brain", () => api.download(id, "brain", {}, `${stem} brain.zip`), "primary"),
    ];
  }

  /** @param {Run} run */
  async #delete({ run: id }) {
    if (!confirm("Delete this run, with its results and its uploads?")) return;
    await api.deleteRun(id);
    location.hash = "#/runs";
  }

  /**
   * @param {string} id
   * @param {string} key
   */
  #limitForm(id, key) {
    const draftKey = `limit ${id}`;
    const keep = (/** @type {string} */ value) => saveDraft(draftKey, { value });
    const input = textField(loadDraft(draftKey, { value: "" }).value, keep, { required: "" });
    const submit = el("button", { type: "submit", class: "primary" }, "Raise it and go on");
    const form = el("form", { class: "filters" }, labelled(`New limit on ${key}`, input), submit);
    input.placeholder = `such as ${BUDGETS[key]}`;
    const raise = async () => {
      await api.resume(id, { limit: `${key}=${input.value}` });
      saveDraft(draftKey, null);
    };
    form.addEventListener(
      "submit",
      guarded(submit, () => this.#act(raise)),
    );
    return form;
  }

  /** @type {typeof button} */
  #action = (label, send, look) => button(label, () => this.#act(send), look);

  /** @param {() => unknown} send */
  async #act(send) {
    this.#problem.clear();
    try {
      await send();
    } catch (error) {
      this.#problem.show(error);
    }
    this.#acted();
  }
}
