/** @import { Run, SharedRun } from "./types.js" */
import * as api from "./api.js";
import { Checkpoints } from "./checkpoints.js";
import { button, el, refiller, setTitle } from "./dom.js";
import { Progress } from "./progress.js";
import { RunView } from "./run-view.js";
import { every, inOrder, pause } from "./timing.js";
import { empty, problemBox } from "./widgets.js";

const POLL_MILLISECONDS = 2000;
const CLOCK_MILLISECONDS = 200;

/** @param {SharedRun} record */
export function sharedRunPage({ run, events, signals }) {
  const view = new RunView(async (path) => signals[path]);
  const checkpoints = new Checkpoints({ linked: false, ruled() {} });
  view.progress = new Progress(run.hosts);
  for (const event of events) view.progress.take(event);
  checkpoints.show(run.waiting, false);
  view.extras.append(checkpoints.element);
  view.show(run);
  return view.element;
}

/**
 * @param {string} id
 * @param {AbortSignal} left
 * @param {() => unknown} moved Called when the run's checkpoints may have changed.
 */
export function servedRunPage(id, left, moved) {
  setTitle("Run");
  const view = new RunView((path) => api.signal(id, path), left);
  const checkpoints = new Checkpoints({ linked: false, ruled: restart });
  const loadProblem = problemBox();
  const actionProblem = problemBox();
  const page = el("div", { class: "page" }, loadProblem.element, view.element);
  const refillActions = refiller(view.actions);
  let watching = new AbortController();

  const refresh = inOrder(
    () => api.run(id),
    (run) => {
      if (left.aborted) return;
      const failures = ["failed", "skipped", "kept"].some((state) => view.progress.has(state));
      loadProblem.clear();
      view.show(run);
      checkpoints.show(run.waiting, run.can_resume);
      refillActions([run.status, run.can_resume, failures], () => actions(run, failures));
    },
  );

  /**
   * @param {Run} run
   * @param {boolean} failures
   */
  function actions({ status, can_resume }, failures) {
    if (status === "running") return [can_resume && action("Cancel run", () => api.cancel(id))];
    if (status === "done" && !failures) return [];
    if (!can_resume) {
      const command = `swarm resume ${id}${status === "done" ? " --retry-failed" : ""}`;
      return [el("p", { class: "muted" }, "To go on: ", el("code", {}, command))];
    }
    return [
      status !== "done" && status !== "waiting" && action("Resume", () => api.resume(id, false), "primary"),
      failures && action("Retry failed tasks", () => api.resume(id, true)),
    ];
  }

  /** @type {typeof button} */
  function action(label, send, look) {
    const act = async () => {
      actionProblem.clear();
      try {
        await send();
      } catch (error) {
        actionProblem.show(error);
      }
      restart();
    };
    return button(label, act, look);
  }

  /**
   * @param {Run} run
   * @param {AbortSignal} stopped
   */
  async function stream(run, stopped) {
    const progress = new Progress(run.hosts);
    const open = new AbortController();
    every(CLOCK_MILLISECONDS, open.signal, view.repaint);
    every(POLL_MILLISECONDS, open.signal, () => refresh().catch(loadProblem.show));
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
        if (error instanceof api.Refusal && error.status === 404) {
          page.replaceChildren(empty("There is no such run", el("a", { href: "#/runs" }, "See all runs")));
          return;
        }
        loadProblem.show(error);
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
  view.extras.append(actionProblem.element, checkpoints.element);
  watch(watching.signal);
  return page;
}
