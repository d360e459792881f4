/** @import { Child } from "./dom.js" */
/** @import { Breakdown, Contender, Estimate, Run, Scores, Tuned } from "./types.js" */
import { table } from "./controls.js";
import { el } from "./dom.js";
import { count, duration, facts, number, score, spending } from "./format.js";
import { costPlot, coveragePlot } from "./plots.js";
import { field, panel } from "./widgets.js";

/**
 * What an evaluation, a tuning or a sample has found.
 * @param {Run} run
 * @returns {Child[]}
 */
export function report({ kind, report }) {
  if (!report) return [];
  if (kind === "evaluation") return [scores(report)];
  return [kind === "tuning" ? tuned(report) : estimate(report)];
}

/** @param {Estimate | null} all */
export function estimate(all) {
  if (!all) return null;
  const title = el("strong", {}, `All ${count(all.rows, "row")} would take about ${duration(all.seconds)}`);
  const usage = spending({ usage: all.usage, seconds: { wall: 0, model: 0 } }) || "No calls";
  return el("div", { class: "notice good" }, title, el("p", {}, `${usage}, going by ${count(all.sampled, "row")}.`));
}

/** @param {string} text Its `names` are set in bold. */
const verdict = (text) =>
  el("p", { class: "verdict" }, ...text.split("`").map((part, index) => (index % 2 ? el("strong", {}, part) : part)));

/** @param {Pick<Contender, "score" | "interval" | "per_row">} one */
const figures = ({ score: own, interval: [low, high], per_row: row }) => [
  score(own),
  `${score(low)} to ${score(high)}`,
  number(row.calls),
  number(Math.round(row.tokens)),
  duration(row.seconds),
];

const FIGURES = ["#Score", "#95% interval", "#Calls a row", "#Tokens a row", "#Time a row"];

/** @param {Scores} scores */
function scores({ verdict: sentence, contenders, metric, commonest }) {
  const baseline = commonest && `Always answering “${commonest.label}” would score ${score(commonest.score)}.`;
  const body = el(
    "div",
    { class: "stack findings" },
    verdict(sentence),
    table(
      "Scores",
      ["Brain", ...FIGURES, "#Failed"],
      contenders.map((one) => [one.name, ...figures(one), number(one.failed)]),
    ),
    el("p", { class: "muted" }, `The score is the ${metric}. ${baseline ?? ""}`),
    contenders.length > 1 && costPlot(contenders, "tokens"),
    ...contenders.flatMap((one) => details(one, contenders.length > 1 ? one.name : "")),
  );
  return panel("Scores", body).element;
}

/**
 * @param {Contender} contender
 * @param {string} name
 * @returns {Child[]}
 */
function details({ curve, coverage, confusions, labels, fields }, name) {
  /** @type {(title: string, headings: string[], lines: string[][]) => Child} */
  const folded = (title, headings, lines) =>
    lines.length > 0 &&
    el("details", {}, el("summary", {}, facts(name, title)), table(facts(name, title), headings, lines));
  /** @param {Breakdown} one */
  const breakdown = (one) => [one.name, number(one.expected), score(one.precision), score(one.recall), score(one.f1)];
  const ofBreakdown = ["#Expected", "#Precision", "#Recall", "#F1"];
  const thresholds = coverage.map(({ accuracy, share, min }) => [
    score(accuracy),
    score(share),
    min === null ? "None" : `${min}`,
  ]);
  const mistakes = confusions.map(({ expected, given, rows }) => [expected, given, number(rows)]);
  return [
    curve &&
      curve.length > 0 &&
      field(facts(name, "How many are right, if only the surest rows are taken"), coveragePlot(curve)),
    folded("Thresholds of confidence", ["#Right at least", "#Rows taken", "#Min"], thresholds),
    folded("The commonest mistakes", ["Expected", "Given", "#Rows"], mistakes),
    folded("Each label", ["Label", ...ofBreakdown], labels.map(breakdown)),
    folded("Each field", ["Field", ...ofBreakdown], fields.map(breakdown)),
  ];
}

/** @param {Tuned} tuned */
function tuned({ verdict: sentence, candidates }) {
  const numbered = candidates.map((one, index) => ({ ...one, name: `${index + 1}` }));
  const lines = candidates.map((one, index) => [
    `${index + 1}`,
    facts(one.name, one.error),
    number(one.rows),
    ...(one.rows > 0 ? figures(one) : FIGURES.map(() => "")),
  ]);
  const body = el(
    "div",
    { class: "stack findings" },
    verdict(sentence),
    costPlot(
      numbered.filter(({ rows }) => rows > 0),
      "seconds",
    ),
    table("Candidates", ["#No.", "Candidate", "#Rows", ...FIGURES], lines),
    el(
      "p",
      { class: "muted" },
      "These scores are from the race, where the best of many looks somewhat better than it is.",
    ),
  );
  return panel("Result", body).element;
}
