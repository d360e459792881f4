/** @import { Summary } from "./types.js" */
import * as api from "./api.js";
import { button, el, refiller, setTitle } from "./dom.js";
import { date, facts, spending } from "./format.js";
import { every } from "./timing.js";
import { empty, problemBox, status } from "./widgets.js";

const PAGE = 50;

/** @param {AbortSignal} left */
export function historyPage(left) {
  setTitle("Runs");
  const problem = problemBox();
  const list = el("ol", { class: "runs" });
  const none = empty("No runs yet", el("a", { href: "#/" }, "Ask a brain"), ", and its run will be kept here.");
  const older = button("Older", () => turn([...cursors, runs.at(-1)?.run ?? ""]));
  const newer = button("Newer", () => turn(cursors.slice(0, -1)));
  const refill = refiller(list);
  /** @type {Summary[]} */
  let runs = [];
  /** @type {string[]} The last run of each page before this one. */
  let cursors = [];
  none.hidden = older.hidden = newer.hidden = true;

  async function load() {
    const wanted = cursors;
    try {
      // The extra one shows whether there is another page.
      const found = await api.runs(PAGE + 1, wanted.at(-1));
      if (wanted !== cursors) return;
      runs = found.slice(0, PAGE);
      older.hidden = found.length <= PAGE;
    } catch (error) {
      return problem.show(error);
    }
    problem.clear();
    newer.hidden = cursors.length === 0;
    none.hidden = runs.length > 0;
    const links = () => [...list.querySelectorAll("a")];
    const focused = links().find((link) => link === document.activeElement)?.hash;
    refill(runs, () => runs.map(row));
    links()
      .find((link) => link.hash === focused)
      ?.focus({ preventScroll: true });
  }

  /** @param {string[]} to */
  async function turn(to) {
    cursors = to;
    await load();
    list.querySelector("a")?.focus();
    scrollTo(0, 0);
  }

  load();
  every(3000, left, load);
  const page = el("div", { class: "page narrow" }, el("h1", {}, "Runs"));
  page.append(problem.element, list, none, el("div", { class: "actions" }, newer, older));
  return page;
}

/** @param {Summary} run */
function row(run) {
  const title = el("strong", { class: "line" }, run.task || `Run ${run.run}`);
  const about = el("span", { class: "line" }, facts(run.brain, spending(run)));
  const time = el("time", { datetime: run.started }, date(run.started));
  const lines = [el("p", {}, title, status(run.status)), el("p", { class: "muted" }, about, time)];
  return el("li", {}, el("a", { href: `#/runs/${run.run}` }, ...lines));
}
