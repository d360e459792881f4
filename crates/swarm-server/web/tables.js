/** @import { Preview } from "./types.js" */
import * as api from "./api.js";
import { BrainPicker } from "./brain-picker.js";
import { checkBox, choiceCard, dropDown, labelled, table, textField } from "./controls.js";
import { button, el, fill, guarded, refiller, setTitle } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { Files } from "./files.js";
import { count } from "./format.js";
import { estimate } from "./report.js";
import { pause } from "./timing.js";
import { notice, problemBox, stopNotice } from "./widgets.js";

const SAMPLE_ROWS = 20;

/** @type {[kind: "batches" | "evaluations" | "tunings", title: string, about: string, verb: string][]} */
const JOBS = [
  ["batches", "Run a batch", "A result for each row or file.", "Start the batch"],
  ["evaluations", "Score a brain", "Compares its results with your answers.", "Start the evaluation"],
  ["tunings", "Find the best brain", "Tries many designs on your answers.", "Start the tuning"],
];

/** @type {[string, string][]} */
const SCORERS = [
  ["", "The usual way"],
  ["exact", "The same text"],
  ["number", "The same number"],
  ["contains", "It contains the answer"],
  ["f1", "Shared words"],
  ["fields", "Field by field"],
];

const blank = () => ({
  job: "batches",
  brain: "",
  vars: {},
  upload: "",
  sheet: "",
  task: "",
  /** @type {string[]} */
  expect: [],
  scorer: "",
  fromTableAlone: true,
  learnedOnly: false,
  minutes: "30",
  /** The run of the sample that has been taken of this upload. */
  sample: { run: "", of: "" },
});

/** @param {AbortSignal} left */
export function tablesPage(left) {
  setTitle("Tables");
  const draft = loadDraft("tables", blank());
  const problem = problemBox();
  const picker = new BrainPicker(draft, changed, left);
  const label = "Drop a table (xlsx or CSV), or many documents or pictures, or choose them";
  const files = new Files({ label, takesTables: true, draft, brain: () => picker.brain, changed });
  const columns = el("div", { class: "stack" });
  const options = el("div", { class: "stack" });
  const caution = el("div", { class: "stack" });
  const estimated = el("div", { class: "stack", "aria-live": "polite" });
  const refillColumns = refiller(columns);
  const refillOptions = refiller(options);
  const refillCaution = refiller(caution);
  const submit = el("button", { type: "submit", class: "primary" });
  const sampleButton = button(`Estimate from ${SAMPLE_ROWS} rows`, takeSample);
  const jobs = JOBS.map(([job, title, about]) =>
    choiceCard("job", job === draft.job, () => set("job")(job), title, el("span", { class: "muted" }, about)),
  );
  const form = el(
    "form",
    { class: "stack" },
    el("fieldset", {}, el("legend", {}, "What to do"), el("div", { class: "choices" }, ...jobs)),
    files.element,
    columns,
    options,
    picker.element,
    picker.fields,
    caution,
    estimated,
    problem.element,
    el("div", { class: "actions" }, submit, sampleButton),
  );

  /**
   * @template {keyof typeof draft} Key
   * @param {Key} key
   * @returns {(value: (typeof draft)[Key]) => void}
   */
  function set(key) {
    return (value) => {
      draft[key] = value;
      changed();
    };
  }

  const job = () => JOBS.find(([job]) => job === draft.job) ?? JOBS[0];

  /** What all three have in common. */
  const source = () => ({
    upload: draft.upload,
    sheet: draft.sheet || null,
    task: files.uploaded?.table ? draft.task : null,
  });

  const batch = () => ({ ...source(), brain: draft.brain, vars: picker.vars });

  function changed() {
    const preview = files.uploaded?.table;
    if (preview && !preview.columns.includes(draft.task)) draft.task = preview.task;
    if (preview) draft.expect = draft.expect.filter((column) => preview.columns.includes(column));
    if (!left.aborted) saveDraft("tables", draft);
    const isTuning = draft.job === "tunings";
    submit.textContent = job()[3];
    sampleButton.hidden = draft.job !== "batches";
    estimated.hidden = sampleButton.hidden || draft.sample.of !== JSON.stringify(batch());
    picker.element.hidden = isTuning && draft.fromTableAlone;
    picker.fields.hidden = isTuning;
    refillColumns([preview, draft.job === "batches"], () => (preview ? columnFields(preview) : []));
    refillOptions(isTuning, () => (isTuning ? tuningFields() : []));
    const acts = Boolean(picker.brain?.acts) && !isTuning;
    const warning = el("p", {}, "It does so for each row, also in an estimate and in an evaluation.");
    refillCaution(acts, () => [acts && notice("held", "This brain publishes or calls tools", warning)]);
  }

  /** @param {Preview} preview */
  function columnFields({ columns, rows, first_rows, sheet, sheets }) {
    /** @param {string} name */
    const chooseSheet = (name) => {
      draft.sheet = name;
      files.refresh();
    };
    const named = columns.filter(Boolean);
    const expect = named.map((column) =>
      checkBox(column, draft.expect.includes(column), (checked) =>
        set("expect")(named.filter((other) => (other === column ? checked : draft.expect.includes(other)))),
      ),
    );
    const hasAnswers = draft.job !== "batches";
    return [
      el(
        "p",
        { class: "muted" },
        rows > first_rows.length ? `The first of ${count(rows, "row")}:` : `${count(rows, "row")}:`,
      ),
      table(
        "The start of the table",
        columns.map((name) => name.replace(/^#/, " #")),
        first_rows,
      ),
      el(
        "div",
        { class: "fields" },
        sheets.length > 1 && labelled("Sheet", dropDown(sheets, sheet ?? "", chooseSheet)),
        labelled("Column of the tasks", dropDown(named, draft.task, set("task"))),
        hasAnswers && labelled("How a result is scored", dropDown(SCORERS, draft.scorer, set("scorer"))),
      ),
      hasAnswers &&
        el(
          "fieldset",
          {},
          el("legend", {}, "Columns of the right answers"),
          el("div", { class: "actions" }, ...expect),
        ),
    ];
  }

  function tuningFields() {
    const minutes = textField(draft.minutes, set("minutes"), { type: "number", min: "1", required: "" });
    return [
      checkBox(
        "Begin from the table alone, with none of the served brains",
        draft.fromTableAlone,
        set("fromTableAlone"),
      ),
      checkBox(
        "Try only learned models, which are fast and call no language model",
        draft.learnedOnly,
        set("learnedOnly"),
      ),
      el("div", { class: "fields" }, labelled("Minutes at most", minutes)),
    ];
  }

  function request() {
    if (draft.job === "batches") return { ...batch(), cache: !estimated.hidden };
    const scoring = { ...source(), expect: draft.expect, scorer: draft.scorer || null };
    if (draft.job === "evaluations") return { ...scoring, brain: draft.brain, vars: picker.vars };
    const brain = draft.fromTableAlone ? null : draft.brain;
    return { ...scoring, brain, learned_only: draft.learnedOnly, minutes: Number(draft.minutes) };
  }

  /** @param {() => Promise<void>} action */
  async function withUpload(action) {
    await files.settled;
    problem.clear();
    try {
      if (!draft.upload) throw new api.Refusal(400, "There is nothing to work on yet", "Drop a file above.");
      await action();
    } catch (error) {
      problem.show(error);
    }
  }

  function takeSample() {
    return withUpload(async () => {
      const of = JSON.stringify(batch());
      set("sample")({ run: await api.start("batches", { ...batch(), sample: SAMPLE_ROWS }), of });
      await followSample();
    });
  }

  async function followSample() {
    const id = draft.sample.run;
    const link = el("a", { href: `#/runs/${id}` }, "See the sample's rows");
    fill(estimated, el("p", { class: "muted" }, "A sample is running. ", link));
    while (!left.aborted) {
      const run = await api.run(id);
      if (run.status !== "running") return fill(estimated, stopNotice(run), estimate(run.report), el("p", {}, link));
      await pause(500, left);
    }
  }

  const start = () =>
    withUpload(async () => {
      const id = await api.start(job()[0], request());
      files.forget();
      saveDraft("tables", draft);
      if (!left.aborted) location.hash = `#/runs/${id}`;
    });

  form.addEventListener("submit", guarded(submit, start));
  changed();
  files.settled = picker.loaded.then(() => files.refresh());
  files.settled.then(() => (estimated.hidden ? undefined : followSample().catch(() => fill(estimated))));
  return el("div", { class: "page narrow" }, el("h1", {}, "Work on a table"), form);
}
