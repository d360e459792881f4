/** @import { Summary } from "./types.js" */
import { queryText, remember, setting } from "./address.js";
import * as api from "./api.js";
import { dropDown, labelled, textField } from "./controls.js";
import { el, keepingFocus, refiller, setTitle } from "./dom.js";
import { date, facts, spending } from "./format.js";
import { every, inOrder } from "./timing.js";
import { empty, problemBox, status } from "./widgets.js";

const PAGE = 50;
const KINDS = ["run", "batch", "sample", "evaluation", "tuning", "learning"];
const STATUSES = ["running", "done", "waiting", "limited", "failed", "interrupted"];

const filter = () => Object.fromEntries(["words", "brain", "kind", "status"].map((name) => [name, setting(name)]));

/** @param {AbortSignal} left */
export function historyPage(left) {
  setTitle("Runs");
  const problem = problemBox();
  const list = el("ol", { class: "runs" });
  const foot = el("div", { class: "stack" });
  const refill = refiller(list);
  const refillFoot = refiller(foot);

  const show = inOrder(
    // The extra one shows whether there is another page.
    () => api.runs({ ...filter(), before: setting("before"), limit: PAGE + 1 }),
    (found) => {
      const runs = found.slice(0, PAGE);
      /** @type {(label: string, before: string) => HTMLElement} */
      const link = (label, before) =>
        el("a", { class: "button", href: `#/runs${queryText({ ...filter(), before })}` }, label);
      const none = queryText(filter())
        ? empty("No run fits", "Try fewer words, or take a filter off.")
        : empty("No runs yet", el("a", { href: "#/" }, "Ask a brain"), ", and its run will be kept here.");
      problem.clear();
      keepingFocus(list, () => refill(runs, () => runs.map(row)));
      refillFoot([found.length, runs.at(-1)?.run, location.hash], () => [
        runs.length === 0 && none,
        el(
          "div",
          { class: "actions" },
          setting("before") && link("Newest", ""),
          found.length > PAGE && link("Older", runs[PAGE - 1].run),
        ),
      ]);
    },
  );
  const load = () => show().catch(problem.show);

  /** @param {string} name */
  const set = (name) => (/** @type {string} */ value) => {
    remember({ [name]: value, before: "" });
    load();
  };
  const filters = el(
    "div",
    { class: "filters", role: "search" },
    labelled(
      "Search",
      textField(setting("words"), set("words"), { type: "search", placeholder: "Words of a task or a result" }),
    ),
    labelled("Brain", textField(setting("brain"), set("brain"))),
    labelled("Kind", dropDown([["", "Any"], ...KINDS], setting("kind"), set("kind"))),
    labelled("State", dropDown([["", "Any"], ...STATUSES], setting("status"), set("status"))),
  );

  load();
  every(3000, left, load);
  return el("div", { class: "page narrow" }, el("h1", {}, "Runs"), filters, problem.element, list, foot);
}

/** @param {Summary} run */
function row(run) {
  const title = el("strong", { class: "line" }, run.task || `Run ${run.run}`);
  const about = el("span", { class: "line" }, facts(run.brain, run.kind !== "run" && run.kind, spending(run)));
  const time = el("time", { datetime: run.started }, date(run.started));
  const lines = [el("p", {}, title, status(run.status)), el("p", { class: "muted" }, about, time)];
  return el("li", {}, el("a", { href: `#/runs/${run.run}` }, ...lines));
}
