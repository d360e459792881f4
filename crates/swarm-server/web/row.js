import * as api from "./api.js";
import { el, fill, setTitle } from "./dom.js";
import { Progress } from "./progress.js";
import { Review } from "./review.js";
import { RunView } from "./run-view.js";
import { pause } from "./timing.js";
import { explanation, field, notice, pictures, problemBox, prose, status } from "./widgets.js";

/**
 * One row of a batch or an evaluation, with its signals.
 * @param {string} id
 * @param {number} number
 * @param {AbortSignal} left
 * @param {() => unknown} moved Called when the run's checkpoints may have changed.
 */
export function rowPage(id, number, left, moved) {
  setTitle(`Row ${number}`);
  const problem = problemBox();
  const byline = el("p", { class: "byline" });
  const given = el("div", { class: "extras" });
  const view = new RunView((path) => api.signal(id, path), left);
  const review = new Review({ run: id, row: number, isAlone: false, ruled }, left);

  async function load() {
    const [run, row] = await Promise.all([api.run(id), api.row(id, number)]);
    const progress = new Progress(run.hosts);
    await api.follow(id, left, (event) => progress.take(event), number);
    const { record, cells } = row;
    fill(byline, record && status(record.status), el("a", { href: `#/runs/${id}` }, `All rows of ${run.task}`));
    const shownCells = cells.map(([column, cell]) => field(column, prose(cell)));
    fill(
      given,
      record?.error && notice("bad", "The row failed", explanation(record.error)),
      cells.length > 0 &&
        el("section", { class: "panel cells-of-row", "aria-label": "Cells" }, ...shownCells, pictures(row.pictures)),
    );
    const answers = row.html.map((html, index) => ({
      confidence: null,
      unsure: false,
      ...record?.details[index],
      html,
    }));
    view.progress = progress;
    view.show({
      layers: run.layers,
      status: record?.status ?? "",
      results: record?.results ?? [],
      answers,
      sources: row.sources,
    });
    problem.clear();
    return run.status;
  }

  /** A pass may be at work on the row. */
  async function follow() {
    try {
      for (let looks = 0; (await load()) === "running" && looks < 30 && !left.aborted; looks++) await pause(1000, left);
    } catch (error) {
      problem.show(error);
    }
  }

  function ruled() {
    moved();
    follow();
  }

  follow();
  review.refresh();
  const head = el("header", {}, el("h1", {}, `Row ${number}`), byline);
  return el("div", { class: "page" }, head, problem.element, review.element, given, view.element);
}
