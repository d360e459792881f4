import { place } from "./address.js";
import * as api from "./api.js";
import { batchPage } from "./batch.js";
import { el, setTitle } from "./dom.js";
import { taskPage } from "./run.js";
import { pause } from "./timing.js";
import { noSuchRun, problemBox } from "./widgets.js";

/**
 * Finds the run, and shows it as its kind wants.
 * @param {string} id It may be only the start of one.
 * @param {AbortSignal} left
 * @param {() => unknown} moved Called when the run's checkpoints may have changed.
 */
export function servedRunPage(id, left, moved) {
  setTitle("Run");
  const problem = problemBox();
  const page = el("div", { class: "page" }, problem.element);

  async function open() {
    while (!left.aborted) {
      try {
        const run = await api.run(id);
        if (left.aborted) return;
        if (run.run !== place()[1]) history.replaceState(null, "", location.hash.replace(id, run.run));
        const isOneTask = run.kind === "run" || run.kind === "learning";
        return page.replaceChildren(isOneTask ? taskPage(run.run, left, moved) : batchPage(run, left, moved));
      } catch (error) {
        if (api.isMissing(error)) return page.replaceChildren(noSuchRun());
        problem.show(error);
        await pause(2000, left);
      }
    }
  }

  open();
  return page;
}
