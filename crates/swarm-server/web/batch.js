/** @import { Rows, Run } from "./types.js" */
import * as api from "./api.js";
import { el, refiller, setText } from "./dom.js";
import { count, facts, number } from "./format.js";
import { Grid } from "./grid.js";
import { report } from "./report.js";
import { RunActions } from "./run-actions.js";
import { RunHead } from "./run-head.js";
import { inOrder, pause } from "./timing.js";
import { noSuchRun, problemBox } from "./widgets.js";

const WHILE_RUNNING_MILLISECONDS = 700;
const AT_REST_MILLISECONDS = 3000;

/**
 * A batch, an evaluation or a tuning, live.
 * @param {Run} first
 * @param {AbortSignal} left
 * @param {() => unknown} moved Called when the run's checkpoints may have changed.
 */
export function batchPage(first, left, moved) {
  const id = first.run;
  let run = first;
  /** @type {Rows["states"]} */
  let states = {};
  let waking = new AbortController();
  const head = new RunHead();
  const actions = new RunActions(head.actions, () => waking.abort());
  const problem = problemBox();
  const bar = el("progress", { "aria-label": "Rows that have ended" });
  const tally = el("p", { class: "muted" });
  const meter = el("div", { class: "meter" }, bar, tally);
  const notes = el("ol", { class: "well log", "aria-label": "Progress", tabindex: "0" });
  const findings = el("div", { class: "extras" });
  const refillNotes = refiller(notes);
  const refillFindings = refiller(findings);
  const hasRows = run.kind !== "tuning";
  const grid = new Grid(run, (counted) => {
    states = counted;
    paint();
  });
  const parts = [head.element, actions.element, hasRows && meter, notes, findings, hasRows && grid.element];
  const page = el("div", { class: "page" }, problem.element, ...parts);

  function paint() {
    const ended = Object.entries(states).reduce((sum, [state, rows]) => sum + (state === "stopped" ? 0 : rows), 0);
    const all = Math.max(run.rows ?? 0, ended);
    bar.max = all || 1;
    bar.value = ended;
    meter.hidden = all === 0;
    const { waiting, ruled, taught } = run.rulings;
    const progress = ended < all ? `${number(ended)} of ${count(all, "row")}` : count(all, "row");
    setText(
      tally,
      facts(
        progress,
        waiting && `${number(waiting)} to review`,
        ruled && `${number(ruled)} ruled on`,
        taught && `${number(taught)} taught`,
      ),
    );
    head.show(run);
    actions.show(run, Boolean(states.failed || states.skipped));
    const shown = hasRows ? run.notes.slice(-1).filter(() => ended === 0) : run.notes;
    notes.hidden = shown.length === 0;
    refillNotes(shown, () => shown.map((note) => el("li", {}, note)));
    refillFindings(run.report, () => report(run));
  }

  const refresh = inOrder(
    () => api.run(id),
    (latest) => {
      const hasMoved = latest.status === "running" || JSON.stringify(latest) !== JSON.stringify(run);
      run = latest;
      if (left.aborted) return;
      problem.clear();
      paint();
      if (hasMoved && hasRows) grid.refresh();
      if (hasMoved) moved();
    },
  );

  async function watch() {
    while (!left.aborted) {
      const interval = run.status === "running" ? WHILE_RUNNING_MILLISECONDS : AT_REST_MILLISECONDS;
      await pause(interval, AbortSignal.any([left, waking.signal]));
      waking = new AbortController();
      try {
        if (!left.aborted && !document.hidden) await refresh();
      } catch (error) {
        if (api.isMissing(error)) return page.replaceChildren(noSuchRun());
        problem.show(error);
      }
    }
  }

  paint();
  if (hasRows) grid.refresh();
  watch();
  return page;
}
