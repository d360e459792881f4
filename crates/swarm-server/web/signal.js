/** @import { Progress } from "./progress.js" */
/** @import { Ballot, Signal, SignalEvent } from "./types.js" */
import { Refusal } from "./api.js";
import { el, fill, refiller } from "./dom.js";
import { effectList } from "./effects.js";
import { count, facts, number, percent, spending } from "./format.js";
import { explanation, field, notice, paged, problemBox, prose, status } from "./widgets.js";

/** A signal's last event can come just before its record is stored. */
const RETRY_MILLISECONDS = 1000;

/** All that is known of the chosen signal. */
export class SignalView {
  #head = el("header");
  #body = el("div", { class: "stack" });
  #drafts = el("div", { class: "stack" });
  #problem = problemBox();
  #refillHead = refiller(this.#head);
  #refillDrafts = refiller(this.#drafts);
  element = el(
    "section",
    { class: "signal stack", tabindex: "0", "aria-label": "Chosen signal" },
    this.#head,
    this.#problem.element,
    this.#body,
    this.#drafts,
  );
  /** @type {SignalEvent | undefined} */
  #shown;
  #load;

  /** @param {(path: string) => Promise<Signal | undefined>} load */
  constructor(load) {
    this.#load = load;
  }

  /**
   * @param {Progress} progress
   * @param {string | null} path
   */
  paint(progress, path) {
    const signal = progress.signals.get(path ?? "")?.signal;
    if (!signal) return;
    const drafts = [...progress.drafts.values()].filter((draft) => draft.path === path).slice(0, 5);
    this.#refillDrafts(drafts, () => drafts.map(({ text }) => field("Being written", prose(text))));
    if (JSON.stringify(signal) === JSON.stringify(this.#shown)) return;
    if (signal.path !== this.#shown?.path) this.element.scrollTop = 0;
    this.#shown = signal;
    this.#problem.clear();
    this.#heading(signal, "");
    fill(this.#body, field("Task", prose(signal.task)), signal.result && field("Result", prose(signal.result)));
    if (signal.state !== "running") this.#complete(signal, progress);
  }

  /**
   * @param {SignalEvent} signal
   * @param {Progress} progress
   */
  async #complete(signal, progress) {
    try {
      const full = await this.#load(signal.path);
      if (signal !== this.#shown || !full) return;
      this.#heading(signal, facts(full.model, spending(full)));
      fill(this.#body, ...parts(full, signal.agreement));
    } catch (error) {
      if (signal !== this.#shown) return;
      const early = error instanceof Refusal && error.status === 404 && !progress.ended;
      if (!early) return this.#problem.show(error);
      setTimeout(() => this.element.isConnected && this.#complete(signal, progress), RETRY_MILLISECONDS);
    }
  }

  /**
   * @param {SignalEvent} signal
   * @param {string} more
   */
  #heading({ brain, layer, path, state }, more) {
    this.#refillHead([layer, path, state, more], () => [
      el("h3", {}, brain ? `${brain}: ${layer}` : layer),
      status(state),
      el("p", { class: "muted" }, facts(`Signal ${path}`, more)),
    ]);
  }
}

/**
 * @param {Signal} signal
 * @param {number | null} agreement
 */
function parts({ task, result, error, ballots = [], notes = [], effects }, agreement) {
  return [
    error && notice("bad", "It failed", explanation(error)),
    field("Task", prose(task)),
    result !== null && field("Result", prose(result)),
    ballots.length > 0 && decision(ballots, agreement),
    ballots.length > 0 &&
      result !== null &&
      !ballots.some(({ chosen }) => chosen) &&
      el(
        "p",
        { class: "muted" },
        "None of the samples was taken as it stood. The steps below show what gave the result.",
      ),
    notes.length > 0 && field("Notes", paged(notes, prose)),
    effectList(effects, ballots),
  ];
}

/**
 * @param {Ballot[]} ballots
 * @param {number | null} agreement
 */
function decision(ballots, agreement) {
  if (ballots.every(({ key }) => key === null)) return field("Samples", paged(ballots, sample));
  /** @type {Map<string | null, number>} */
  const votes = new Map();
  for (const { key } of ballots) votes.set(key, (votes.get(key) ?? 0) + 1);
  const ranked = [...votes].sort(([key, one], [rival, other]) => +(key === null) - +(rival === null) || other - one);
  const winner = ballots.find(({ chosen }) => chosen)?.key;
  const isTied = ranked[1]?.[0] !== null && ranked[1]?.[1] === ranked[0][1];
  const rows = paged(ranked, ([key, amount]) => {
    const share = el("i");
    share.style.width = `${(amount / ballots.length) * 100}%`;
    return el(
      "div",
      { class: key === winner ? "vote leader" : "vote" },
      el("span", { class: "line", title: key?.slice(0, 500) ?? "" }, key?.slice(0, 200) ?? "(spoiled)"),
      el("span", { class: "share" }, share),
      el("span", { class: "muted" }, facts(count(amount, "vote"), key === winner && "chosen")),
    );
  });
  return field(facts("Vote", agreement !== null && `${percent(agreement)} agree`, isTied && "a tie"), rows);
}

/**
 * @param {Ballot} ballot
 * @param {number} index
 */
function sample({ result, score, chosen }, index) {
  const label = facts(
    `Sample ${index + 1}`,
    score !== null && `score ${number(score)}`,
    result === null && "failed",
    chosen && "chosen",
  );
  return el("div", {}, el("p", { class: chosen ? "good" : "muted" }, label), result !== null && prose(result));
}
