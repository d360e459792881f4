/** @import { Lanes } from "./lanes.js" */
/** @import { Progress } from "./progress.js" */
/** @import { CallEvent } from "./types.js" */
import { el, refiller, setText } from "./dom.js";
import { count, duration, facts, number, percent } from "./format.js";
import { panel } from "./widgets.js";

/** A host with more slots than this shows only those that it has used. */
const MOST_IDLE_LANES = 32;
const LANE_HEIGHT = 13;
const HOST_HEIGHT = 160;
const TICK_SPACING = 90;
const CLICK_SLACK = 3;
const STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800];

/** @typedef {(name: string) => string} Palette Gives a colour of the style sheet. */

export class Timeline {
  /** @type {Map<string, HostRow>} */
  #rows = new Map();
  #axis = el("div", { class: "axis", "aria-hidden": "true" });
  #refillAxis = refiller(this.#axis);
  #choose;

  /** @param {(path: string) => void} choose */
  constructor(choose) {
    this.#choose = choose;
    const { head, element } = panel("Timeline", el("div", { class: "timeline" }, this.#axis));
    const keys = Object.entries({ call: "call", chosen: "chosen signal", failed: "failed", idle: "idle slot" });
    const legend = keys.map(([name, label]) => el("span", {}, el("i", { class: `key-${name}` }), label));
    head.append(el("div", { class: "legend muted" }, ...legend));
    this.element = element;
    element.hidden = true;
  }

  /**
   * @param {Progress} progress
   * @param {string | null} chosen
   */
  paint({ hosts, now, isWaitingForHosts }, chosen) {
    this.element.hidden = hosts.size === 0;
    for (const host of hosts.keys()) {
      if (this.#rows.has(host)) continue;
      const row = new HostRow(host, this.#choose);
      this.#axis.before(row.label, row.canvas);
      this.#rows.set(host, row);
    }
    const width = this.#axis.clientWidth;
    const style = getComputedStyle(this.element);
    /** @type {Palette} */
    const palette = (name) => style.getPropertyValue(`--${name}`);
    for (const [host, row] of this.#rows) {
      const lanes = hosts.get(host);
      row.label.hidden = row.canvas.hidden = !lanes;
      row.isAwaited = isWaitingForHosts && lanes?.calls.at(-1)?.ok === false;
      if (lanes) row.paint(lanes, now, width, chosen, palette);
    }
    this.#refillAxis([now, width], () => ticks(now, width));
  }
}

class HostRow {
  isAwaited = false;
  #facts = el("span", { class: "muted" });
  canvas = el("canvas", { role: "img" });
  /** @type {{lanes: CallEvent[][], pitch: number, scale: number, now: number}} As last painted. */
  #view = { lanes: [], pitch: 1, scale: 1, now: 0 };
  #host;

  /**
   * @param {string} host
   * @param {(path: string) => void} choose
   */
  constructor(host, choose) {
    this.#host = host;
    this.label = el("div", { class: "host" }, el("strong", { class: "line", title: host }, host), this.#facts);
    this.canvas.addEventListener("click", (event) => {
      const call = this.#callAt(event);
      if (call) choose(call.path);
    });
    this.canvas.addEventListener("mousemove", (event) => {
      const call = this.#callAt(event);
      this.canvas.style.cursor = call ? "pointer" : "";
      this.canvas.title = call ? facts(call.path, duration((call.end ?? this.#view.now) - call.start)) : "";
    });
  }

  /**
   * @param {Lanes} host
   * @param {number} now
   * @param {number} width
   * @param {string | null} chosen
   * @param {Palette} palette
   */
  paint(host, now, width, chosen, palette) {
    const lanes = host.used();
    const slots = host.slots ?? lanes.length;
    const shown = Math.max(1, slots > MOST_IDLE_LANES ? lanes.length : slots);
    const pitch =
      shown * 4 > HOST_HEIGHT ? HOST_HEIGHT / shown : Math.min(LANE_HEIGHT, Math.floor(HOST_HEIGHT / shown));
    const scale = now > 0 ? width / now : 0;
    this.#view = { lanes, pitch, scale, now };

    const size = shown < slots ? `${number(lanes.length)} of ${count(slots, "slot")} used` : count(slots, "slot");
    setText(this.#facts, facts(size, this.isAwaited ? "Waiting for a host" : `${percent(host.busy(now))} busy`));
    const failed = host.calls.filter(({ ok }) => !ok).length;
    this.canvas.ariaLabel = `${count(host.calls.length, "call")} on ${this.#host}${failed ? `, ${number(failed)} failed` : ""}`;

    const pen = this.#blank(width, Math.round(shown * pitch));
    if (!pen) return;
    const gap = pitch >= 8 ? 2 : Number(pitch >= 4);
    const thickness = Math.max(1, pitch - gap);
    pen.fillStyle = palette("well");
    for (let lane = 0; lane < shown; lane++) pen.fillRect(0, lane * pitch, width, thickness);

    /** @type {(colour: string, wanted: (call: CallEvent) => boolean) => void} */
    const draw = (colour, wanted) => {
      pen.fillStyle = palette(colour);
      lanes.forEach((lane, index) => {
        for (const call of lane.filter(wanted)) {
          const length = ((call.end ?? now) - call.start) * scale;
          pen.fillRect(call.start * scale, index * pitch, length > 4 ? length - 1 : Math.max(1, length), thickness);
        }
      });
    };
    // The rarer kinds come last, so that crowded lanes do not bury them.
    draw("accent-mid", (call) => call.end !== null);
    draw("accent-low", (call) => call.end === null);
    draw("accent-deep", (call) => call.path === chosen);
    draw("bad", (call) => call.end !== null && !call.ok);
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  #blank(width, height) {
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    const pen = this.canvas.getContext("2d");
    pen?.scale(devicePixelRatio, devicePixelRatio);
    return pen;
  }

  /** @param {MouseEvent} event */
  #callAt({ offsetX, offsetY }) {
    const { lanes, pitch, scale, now } = this.#view;
    /** @param {number} slack */
    const within = (slack) =>
      lanes[Math.floor(offsetY / pitch)]?.find(
        (call) => call.start * scale - slack <= offsetX && offsetX <= (call.end ?? now) * scale + slack,
      );
    return within(0) ?? within(CLICK_SLACK);
  }
}

/**
 * @param {number} seconds
 * @param {number} width
 */
function ticks(seconds, width) {
  if (seconds <= 0 || width <= 0) return [];
  const least = (seconds * TICK_SPACING) / width;
  const step = STEPS.find((step) => step >= least) ?? Math.ceil(least / 3600) * 3600;
  // The last label needs room before the edge.
  return Array.from({ length: Math.floor((seconds - least * 0.7) / step) + 1 }, (_, index) => {
    const tick = el("span", {}, index === 0 ? "0" : duration(index * step));
    tick.style.left = `${((index * step) / seconds) * 100}%`;
    return tick;
  });
}
