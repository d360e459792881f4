/** @import { Contender, Coverage } from "./types.js" */
import { el } from "./dom.js";

const HEIGHT = 280;
const MARGIN = { left: 48, right: 24, top: 14, bottom: 46 };
const LINE_HEIGHT = 16;
/** About that of one letter. */
const LETTER_WIDTH = 7;

/** @typedef {{from: number, to: number, step: number, text: (value: number) => string}} Axis */
/** @typedef {{x: (value: number) => number, y: (value: number) => number, width: number}} Scales */

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * About four round steps that cover the span.
 * @param {number} low
 * @param {number} high
 * @param {Axis["text"]} text
 * @returns {Axis}
 */
function axis(low, high, text) {
  const span = high - low || 0.04;
  const power = 10 ** Math.floor(Math.log10(span / 4));
  const step = [1, 2, 5].map((factor) => factor * power).find((step) => step * 5 >= span) ?? 10 * power;
  const to = Math.ceil(high / step - 1e-9) * step;
  return { from: Math.min(Math.floor(low / step + 1e-9) * step, to - step), to, step, text };
}

/** @param {number} share */
const percentage = (share) => `${Number((share * 100).toFixed(1))}%`;

/** @param {Axis} axis */
const ticks = ({ from, to, step }) =>
  Array.from({ length: Math.round((to - from) / step) + 1 }, (_, index) => from + index * step);

/**
 * It is drawn again at each width, so that its text keeps its size on a phone.
 * @param {string} name
 * @param {string} caption
 * @param {Axis} across
 * @param {Axis} up
 * @param {(scales: Scales) => Element[]} draw
 */
function plot(name, caption, across, up, draw) {
  const holder = el("div", { class: "plot" });
  new ResizeObserver(([{ contentRect }]) => {
    const { width } = contentRect;
    const bottom = HEIGHT - MARGIN.bottom;
    const start = MARGIN.left + 12;
    /** @type {Scales} */
    const scales = {
      x: (value) => start + ((width - MARGIN.right - start) * (value - across.from)) / (across.to - across.from),
      y: (value) => bottom - ((bottom - MARGIN.top) * (value - up.from)) / (up.to - up.from),
      width,
    };
    const frame = [
      ...ticks(up).flatMap((value) => [
        shape("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: scales.y(value), y2: scales.y(value) }),
        shape("text", { x: MARGIN.left - 6, y: scales.y(value) + 4, "text-anchor": "end" }, up.text(value)),
      ]),
      ...ticks(across).map((value) =>
        shape("text", { x: scales.x(value), y: bottom + 20, "text-anchor": "middle" }, across.text(value)),
      ),
      shape("text", { x: width / 2, y: HEIGHT - 6, "text-anchor": "middle" }, caption),
    ];
    holder.replaceChildren(
      shape("svg", { width, height: HEIGHT, role: "img", "aria-label": name }, ...frame, ...draw(scales)),
    );
  }).observe(holder);
  return holder;
}

/**
 * @param {Pick<Contender, "name" | "score" | "interval" | "per_row">[]} points
 * @param {"tokens" | "seconds"} unpriced What stands for the cost where no model has a price.
 */
export function costPlot(points, unpriced) {
  const measure = points.some(({ per_row }) => per_row.cost > 0) ? "cost" : unpriced;
  const dearest = Math.max(...points.map(({ per_row }) => per_row[measure])) || 1;
  const across = axis(0, dearest * 1.05, (value) => `${Number(value.toPrecision(3))}`);
  const up = axis(
    Math.min(...points.map(({ interval }) => interval[0])),
    Math.max(...points.map(({ interval }) => interval[1])),
    percentage,
  );
  const caption = `${measure[0].toUpperCase()}${measure.slice(1)} a row; bars are 95% intervals`;
  return plot("Score against cost", caption, across, up, ({ x, y, width }) => {
    /** @type {{from: number, to: number, y: number}[]} */
    const placed = [];
    // From the top down, so that a label which has to give way stays below that of a better one.
    return points
      .toSorted((one, other) => other.score - one.score)
      .map(({ name, score, interval, per_row }) => {
        const dot = x(per_row[measure]);
        const length = name.length * LETTER_WIDTH;
        const from = dot + 14 + length > width ? Math.max(0, dot - 14 - length) : dot + 14;
        const above = placed.filter((other) => other.from < from + length && from < other.to);
        const label = {
          from,
          to: from + length,
          y: Math.max(y(score), ...above.map((other) => other.y + LINE_HEIGHT)),
        };
        placed.push(label);
        return shape(
          "g",
          {},
          shape("line", { x1: dot, x2: dot, y1: y(interval[0]), y2: y(interval[1]) }),
          shape("line", {
            x1: dot,
            x2: from > dot ? from - 2 : label.to + 2,
            y1: y(score),
            y2: label.y,
            class: "leader",
          }),
          shape("circle", { cx: dot, cy: y(score), r: 5 }),
          shape("text", { x: from, y: label.y + 4 }, name),
        );
      });
  });
}

/** @param {Coverage[]} curve */
export function coveragePlot(curve) {
  const up = axis(Math.min(0.96, ...curve.map(({ accuracy }) => accuracy)), 1, percentage);
  return plot("Accuracy against the share taken", "Share of the rows taken", axis(0, 1, percentage), up, ({ x, y }) => [
    shape("polyline", { points: curve.map(({ share, accuracy }) => `${x(share)},${y(accuracy)}`).join(" ") }),
    // A vote has only a few thresholds, and nothing lies between them.
    ...(curve.length <= 20 ? curve : []).map(({ share, accuracy }) =>
      shape("circle", { cx: x(share), cy: y(accuracy), r: 4 }),
    ),
  ]);
}
