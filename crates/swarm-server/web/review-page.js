/** @import { Run, WaitingRun } from "./types.js" */
import { setting } from "./address.js";
import * as api from "./api.js";
import { el, refiller, setText, setTitle } from "./dom.js";
import { facts, number } from "./format.js";
import { Review } from "./review.js";
import { every, inOrder } from "./timing.js";
import { empty, stopNotice } from "./widgets.js";

/** How many of the runs that have been ruled on are watched for what comes of it. */
const MOST_WATCHED = 5;
const MOST_BATCHES = 12;

/**
 * @param {AbortSignal} left
 * @param {() => unknown} moved Called after a ruling.
 */
export function reviewPage(left, moved) {
  setTitle("Review");
  const only = setting("run");
  const tally = el("span", { class: "muted" });
  const batches = el("div", { class: "actions" });
  const outcomes = el("div", { class: "stack" });
  const none = el("div", { hidden: "" });
  const refillBatches = refiller(batches);
  const refillOutcomes = refiller(outcomes);
  const refillNone = refiller(none);
  const review = new Review({ run: only, isAlone: true, ruled: moved, listed }, left);
  /** @type {Run[]} */
  let watched = [];
  /** @type {number | undefined} */
  let waiting;

  /** @param {WaitingRun[]} runs */
  function listed(runs) {
    const real = runs.filter(({ kind }) => only || kind !== "sample");
    waiting = real.reduce((sum, run) => sum + run.waiting, 0);
    const shown = only ? [] : real.filter(({ kind }) => kind !== "run").slice(0, MOST_BATCHES);
    /** @param {WaitingRun} run */
    const link = ({ run, task, waiting }) =>
      el("a", { class: "chip", href: `#/review?run=${run}` }, el("span", { class: "line" }, task), number(waiting));
    refillBatches(shown, () => shown.map(link));
    batches.hidden = shown.length === 0;
    paint();
  }

  const watch = inOrder(
    () => {
      const ruled = review.deeds.map(({ questions }) => questions[0].run).reverse();
      const ids = [...new Set(only ? [only] : ruled)].slice(0, MOST_WATCHED);
      // A run may have been deleted since.
      return Promise.all(
        ids.map((id) =>
          api.run(id).then(
            (run) => [run],
            () => [],
          ),
        ),
      );
    },
    (runs) => {
      watched = runs.flat();
      paint();
    },
  );

  function paint() {
    const taught = watched.reduce((sum, { rulings }) => sum + rulings.taught, 0);
    setText(
      tally,
      facts(only && watched[0]?.task, waiting && `${number(waiting)} waiting`, taught && `${number(taught)} taught`),
    );
    const troubled = watched.filter(({ error, setback }) => error || setback);
    refillOutcomes(
      troubled.map(({ run, error, setback }) => [run, error, setback]),
      () => troubled.map((run) => stopNotice(run, true)),
    );
    none.hidden = waiting !== 0 || Boolean(review.card) || troubled.length > 0;
    const isBusy = watched.some(({ status }) => status === "running");
    refillNone(isBusy, () => [
      only
        ? empty(
            isBusy ? "Nothing waits just now" : "All are reviewed",
            el("a", { href: `#/runs/${only}` }, "Go back to the rows"),
            isBusy && ", or stay for more.",
          )
        : empty(
            isBusy ? "Nothing waits just now" : "Nothing waits for you",
            "When a run stops at a checkpoint, its question appears here.",
          ),
    ]);
  }

  review.refresh();
  watch();
  every(1500, left, watch);
  const keys = el("span", { class: "muted shortcut" }, "Enter approves · Page Down and Page Up move · Ctrl+Z undoes");
  const head = el(
    "header",
    { class: "run-head" },
    el("div", {}, el("h1", {}, "Review"), el("p", { class: "byline" }, tally)),
    keys,
  );
  return el("div", { class: "page" }, head, batches, outcomes, review.element, none);
}
