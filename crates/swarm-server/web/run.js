/** @import { Run } from "./types.js" */
import * as api from "./api.js";
import { el } from "./dom.js";
import { Progress } from "./progress.js";
import { Review } from "./review.js";
import { RunActions } from "./run-actions.js";
import { RunHead } from "./run-head.js";
import { RunView } from "./run-view.js";
import { every, inOrder, pause } from "./timing.js";
import { noSuchRun, problemBox } from "./widgets.js";

const POLL_MILLISECONDS = 2000;
const CLOCK_MILLISECONDS = 200;

/**
 * The run of one task, live.
 * @param {string} id
 * @param {AbortSignal} left
 * @param {() => unknown} moved Called when the run's checkpoints may have changed.
 */
export function taskPage(id, left, moved) {
  const head = new RunHead();
  const actions = new RunActions(head.actions, restart);
  const review = new Review({ run: id, isAlone: false, ruled: restart }, left);
  const view = new RunView((path) => api.signal(id, path), left);
  const problem = problemBox();
  const page = el(
    "div",
    { class: "page" },
    problem.element,
    head.element,
    actions.element,
    review.element,
    view.element,
  );
  let watching = new AbortController();

  const refresh = inOrder(
    () => api.run(id),
    (run) => {
      if (left.aborted) return;
      problem.clear();
      head.show(run);
      view.show(run);
      actions.show(
        run,
        ["failed", "skipped", "kept"].some((state) => view.progress.has(state)),
      );
      review.refresh();
    },
  );

  /**
   * @param {Run} run
   * @param {AbortSignal} stopped
   */
  async function stream(run, stopped) {
    const progress = new Progress(run.hosts);
    const open = new AbortController();
    every(CLOCK_MILLISECONDS, open.signal, view.repaint);
    every(POLL_MILLISECONDS, open.signal, () => refresh().catch(problem.show));
    try {
      return await api.follow(id, stopped, (event) => {
        progress.take(event);
        // What is on screen stays until its replacement is live or whole, so that it does not blink.
        if (event.type === "clock" || event.type === "end" || view.progress.signals.size === 0) {
          view.progress = progress;
        }
        view.repaint();
      });
    } finally {
      open.abort();
    }
  }

  /**
   * Waits for someone else, such as another tab or `swarm resume`, to move a run that has stopped.
   * @param {Run} run
   * @param {AbortSignal} stopped
   */
  async function rest(run, stopped) {
    do await pause(POLL_MILLISECONDS, stopped);
    while (!stopped.aborted && (document.hidden || JSON.stringify(await refresh()) === JSON.stringify(run)));
  }

  /** @param {AbortSignal} stopped */
  async function watch(stopped) {
    while (!stopped.aborted) {
      try {
        const end = await stream(await refresh(), stopped);
        if (stopped.aborted) return;
        const run = await refresh();
        moved();
        if (end !== run.status || end === "running") await pause(POLL_MILLISECONDS, stopped);
        else if (end === "done") return;
        else await rest(run, stopped);
      } catch (error) {
        if (stopped.aborted) return;
        if (api.isMissing(error)) return page.replaceChildren(noSuchRun());
        problem.show(error);
        await pause(POLL_MILLISECONDS, stopped);
      }
    }
  }

  function restart() {
    watching.abort();
    if (left.aborted) return;
    watching = new AbortController();
    watch(watching.signal);
    moved();
  }

  left.addEventListener("abort", () => watching.abort());
  watch(watching.signal);
  return page;
}
