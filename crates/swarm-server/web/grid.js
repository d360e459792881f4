/** @import { Row, Rows, Run } from "./types.js" */
import { remember, setting } from "./address.js";
import * as api from "./api.js";
import { dropDown, labelled, setOptions, textField } from "./controls.js";
import { button, el, keepingFocus, refiller, setText } from "./dom.js";
import { confidence, number } from "./format.js";
import { empty, problemBox, status } from "./widgets.js";

const PAGE = 100;

/** @type {[heading: string, sort: string][]} */
const COLUMNS = [
  ["Row", "row"],
  ["Task", "task"],
  ["Result", "result"],
  ["Confidence", "confidence"],
  ["State", "state"],
];

/** @type {[string, string][]} */
const THRESHOLDS = [
  ["", "Any"],
  ...[99, 95, 90, 80, 70, 50].map((share) => /** @type {[string, string]} */ ([`${share / 100}`, `Below ${share}%`])),
];

/** The rows of a batch or an evaluation, a page at a time. The server sorts and filters, by what the address says. */
export class Grid {
  #problem = problemBox();
  #body = el("tbody");
  #refillBody = refiller(this.#body);
  #range = el("span", { class: "muted", "aria-live": "polite" });
  #none = el("div", { hidden: "" });
  #refillNone = refiller(this.#none);
  #state = dropDown([], "", (state) => this.#set({ state }));
  #label = dropDown([], "", (label) => this.#set({ label }));
  #labelField = labelled("Label", this.#label);
  #earlier = button("Previous", () => this.#set({ offset: Math.max(0, Number(setting("offset")) - PAGE) }));
  #later = button("Next", () => this.#set({ offset: Number(setting("offset")) + PAGE }));
  #headings = COLUMNS.map(([heading, sort]) =>
    el(
      "th",
      { class: `of-${sort}` },
      button(heading, () => this.#sortBy(sort), "quiet"),
    ),
  );
  #isLoading = false;
  #isStale = false;
  #run;
  #counted;

  /**
   * @param {Run} run
   * @param {(states: Rows["states"]) => void} counted
   */
  constructor(run, counted) {
    this.#run = run;
    this.#counted = counted;
    const filters = el(
      "div",
      { class: "filters" },
      labelled(
        "Search the rows",
        textField(setting("words"), (words) => this.#set({ words }), { type: "search" }),
      ),
      labelled("State", this.#state),
      this.#labelField,
      labelled(
        "Confidence",
        dropDown(THRESHOLDS, setting("below"), (below) => this.#set({ below })),
      ),
    );
    const table = el("table", { class: "grid" }, el("thead", {}, el("tr", {}, ...this.#headings)), this.#body);
    const turning = el("div", { class: "actions" }, this.#earlier, this.#later, this.#range);
    this.#earlier.hidden = this.#later.hidden = true;
    this.element = el(
      "section",
      { class: "stack", "aria-label": "Rows" },
      filters,
      this.#problem.element,
      table,
      this.#none,
      turning,
    );
  }

  /** One request at a time, and then one more for all that has changed meanwhile. */
  async refresh() {
    this.#isStale = true;
    if (this.#isLoading) return;
    this.#isLoading = true;
    while (this.#isStale) {
      this.#isStale = false;
      const names = ["words", "state", "label", "below", "sort", "descending", "offset"];
      try {
        this.#show(
          await api.rows(this.#run.run, {
            ...Object.fromEntries(names.map((name) => [name, setting(name)])),
            limit: PAGE,
          }),
        );
        this.#problem.clear();
      } catch (error) {
        this.#problem.show(error);
      }
    }
    this.#isLoading = false;
  }

  /** @param {import("./address.js").Query} changes */
  #set(changes) {
    remember({ offset: 0, ...changes });
    this.refresh();
  }

  /** @param {string} sort */
  #sortBy(sort) {
    this.#set({ sort, descending: (setting("sort") || "row") === sort && !setting("descending") });
  }

  /** @param {Rows} page */
  #show({ rows, matching, states, labels }) {
    const offset = Number(setting("offset"));
    offer(this.#state, states, setting("state"));
    offer(this.#label, labels, setting("label"));
    this.#labelField.hidden = this.#label.length <= 1;
    const direction = setting("descending") ? "descending" : "ascending";
    COLUMNS.forEach(([, sort], column) => {
      this.#headings[column].ariaSort = (setting("sort") || "row") === sort ? direction : null;
    });
    keepingFocus(this.#body, () => this.#refillBody(rows, () => rows.map((row) => line(row, this.#run, true))));
    const hasRows = Object.keys(states).length > 0;
    const isOlder = this.#run.rows === null && this.#run.status !== "running";
    this.#none.hidden = rows.length > 0;
    this.#refillNone(hasRows, () => [
      hasRows
        ? empty("No row fits", "Take a filter off to see more.")
        : empty(
            "No rows to show",
            isOlder
              ? "An earlier version ran this. Its rows are listed once it has been resumed."
              : "Each appears when it has ended.",
          ),
    ]);
    setText(
      this.#range,
      rows.length > 0 ? `${number(offset + 1)} to ${number(offset + rows.length)} of ${number(matching)}` : "",
    );
    this.#earlier.hidden = offset === 0;
    this.#later.hidden = offset + PAGE >= matching;
    this.#counted(states);
  }
}

/**
 * @param {HTMLSelectElement} select
 * @param {Record<string, number>} counts
 * @param {string} chosen
 */
function offer(select, counts, chosen) {
  // An open list would close under the person's pointer.
  if (select === document.activeElement && select.length > 1) return;
  const all = Object.entries(chosen ? { [chosen]: 0, ...counts } : counts);
  setOptions(
    select,
    [["", "Any"], ...all.map(([name, rows]) => /** @type {[string, string]} */ ([name, `${name} (${number(rows)})`]))],
    chosen,
  );
}

/**
 * @param {Row} row
 * @param {Run} run
 * @param {boolean} linked
 */
function line(row, run, linked) {
  const isScored = row.state === "right" || row.state === "wrong";
  const note = row.state === "wrong" ? `Expected: ${row.note}` : !isScored && row.note;
  const link = el(
    "a",
    { href: `#/runs/${run.run}/rows/${row.row}`, "aria-label": `Open row ${row.row}` },
    number(row.row),
  );
  return el(
    "tr",
    {},
    el("td", { class: "of-row" }, linked ? link : number(row.row)),
    el(
      "td",
      { class: "of-task" },
      el("div", { class: "clamp" }, row.task),
      row.cells && el("div", { class: "line muted" }, row.cells),
    ),
    el(
      "td",
      { class: "of-result" },
      el("div", { class: "clamp" }, row.result),
      note && el("div", { class: "clamp bad" }, note),
    ),
    el("td", { class: "of-confidence" }, row.confidence !== null && confidence(row.confidence)),
    el("td", { class: "of-state" }, status(row.state)),
  );
}

/**
 * The rows that a shared file has.
 * @param {Rows} page
 * @param {Run} run
 */
export function stillGrid({ rows, matching }, run) {
  const head = el("tr", {}, ...COLUMNS.map(([heading, sort]) => el("th", { class: `of-${sort}` }, heading)));
  const table = el(
    "table",
    { class: "grid" },
    el("thead", {}, head),
    el("tbody", {}, ...rows.map((row) => line(row, run, false))),
  );
  const cut = matching > rows.length && el("p", { class: "muted" }, `These are the first of ${number(matching)} rows.`);
  return el("section", { class: "stack", "aria-label": "Rows" }, table, cut);
}
