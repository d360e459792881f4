/** @import { Run } from "./types.js" */
import { el, refiller, setText, setTitle } from "./dom.js";
import { date, facts, sentence, spending } from "./format.js";
import { field, notice, prose, status, stopNotice } from "./widgets.js";

const LONGEST_TITLE = 160;
const MOST_WARNINGS = 5;

/** A run's title, its status, and what has gone wrong in it. */
export class RunHead {
  /** For the owner's buttons. */
  actions = el("div", { class: "actions" });
  #title = el("h1");
  #status = el("span", { role: "status" });
  #facts = el("span", { class: "muted" });
  #remarks = el("div", { class: "extras" });
  #refillStatus = refiller(this.#status);
  #refillRemarks = refiller(this.#remarks);
  #heading = el("div", {}, this.#title, el("p", { class: "byline" }, this.#status, this.#facts));
  element = el(
    "div",
    { class: "extras" },
    el("header", { class: "run-head" }, this.#heading, this.actions),
    this.#remarks,
  );

  /** @param {Run} run */
  show(run) {
    const task = run.task.trim();
    const long = task.length > LONGEST_TITLE;
    const title = long ? `${task.slice(0, LONGEST_TITLE)}…` : task || `Run ${run.run}`;
    setTitle(title);
    setText(this.#title, title);
    setText(this.#facts, facts(run.brain, date(run.started), spending(run), `${run.kind} ${run.run}`));
    const state = run.status === "done" && run.warnings.length > 0 ? "done, with warnings" : run.status;
    this.#refillStatus(state, () => [status(state)]);
    const { error, hint, warnings, setback, waiting_for_hosts } = run;
    this.#refillRemarks([error, error && run.status, hint, warnings, setback, waiting_for_hosts], () => [
      long && el("details", {}, el("summary", { class: "muted" }, "The whole task"), field("Task", prose(task))),
      stopNotice(run),
      waiting_for_hosts &&
        notice(
          "held",
          "Waiting for a host",
          el("p", {}, "It goes on when one is back. ", el("a", { href: "#/hosts" }, "See the hosts")),
        ),
      warnings.length > 0 && warningNotice(warnings),
    ]);
  }
}

/** @param {string[]} warnings */
function warningNotice(warnings) {
  /** @param {string[]} some */
  const list = (some) => el("ul", {}, ...some.map((warning) => el("li", {}, sentence(warning))));
  const rest = warnings.slice(MOST_WARNINGS);
  const more = rest.length > 0 && el("details", {}, el("summary", {}, `${rest.length} more`), list(rest));
  return notice("held", warnings.length > 1 ? "Warnings" : "Warning", list(warnings.slice(0, MOST_WARNINGS)), more);
}
