/** @import { Seconds, Usage } from "./types.js" */

const numbers = new Intl.NumberFormat("en");
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} value */
export const number = (value) => numbers.format(value);

/** @param {string} time */
export const date = (time) => dates.format(new Date(time));

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`);

/**
 * Rounded down, so that nothing below a threshold seems to reach it.
 * @param {number} share
 */
export const confidence = (share) => `${Math.floor(share * 100 + 1e-6)}%`;

/** @param {number} share */
export const score = (share) => `${(share * 100).toFixed(1)}%`;

/** @param {string} text One of the server's, which start in lower case. */
export const sentence = (text) => text.replace(/^[a-z]+(?=[ ,;])/, (word) => word[0].toUpperCase() + word.slice(1));

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {unknown[]} parts Those that are empty, zero or false are left out. */
export const facts = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  const [large, small, rest] = whole < 3600 ? ["min", "s", whole] : ["h", "min", Math.round(whole / 60)];
  return `${Math.floor(rest / 60)} ${large}${rest % 60 ? ` ${rest % 60} ${small}` : ""}`;
}

/** @param {{usage: Usage, seconds: Seconds}} spender */
export function spending({ usage, seconds }) {
  const tokens = usage.prompt_tokens + usage.completion_tokens;
  return facts(
    seconds.wall >= 0.001 && duration(seconds.wall),
    usage.calls && count(usage.calls, "call"),
    tokens && count(tokens, "token"),
    usage.cost && `cost ${Number(usage.cost.toPrecision(3))}`,
  );
}

/** @type {Record<string, string>} */
const TONES = {
  running: "busy",
  done: "good",
  finished: "good",
  reviewed: "good",
  right: "good",
  up: "good",
  ruled: "busy",
  "done, with warnings": "held",
  unsure: "held",
  wrong: "bad",
  down: "bad",
  waiting: "held",
  limited: "held",
  kept: "held",
  failed: "bad",
  skipped: "bad",
};

/** @param {string} state A run's status or a signal's state. */
export const tone = (state) => TONES[state] ?? "idle";
