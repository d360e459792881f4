/** @import { SharedRun } from "./types.js" */
import { el } from "./dom.js";
import { stillGrid } from "./grid.js";
import { Progress } from "./progress.js";
import { report } from "./report.js";
import { stillCard } from "./review-card.js";
import { RunHead } from "./run-head.js";
import { RunView } from "./run-view.js";
import { paged } from "./widgets.js";

/**
 * The page of `swarm show --html`.
 * @param {SharedRun} record
 */
export function sharedPage({ run, rows, events, signals }) {
  const head = new RunHead();
  const view = new RunView(async (path) => signals[path]);
  const isOneTask = run.kind === "run";
  view.progress = new Progress(run.hosts);
  for (const event of events) view.progress.take(event);
  head.show(run);
  view.show(isOneTask ? run : { ...run, status: "" });
  const questions = isOneTask && run.waiting.length > 0 && paged(run.waiting, stillCard);
  return el(
    "div",
    { class: "page" },
    head.element,
    questions,
    ...report(run),
    rows.matching > 0 && stillGrid(rows, run),
    view.element,
  );
}
