/** @import { CallEvent } from "./types.js" */

/** One host's calls, dealt out to its slots. The server does not say which slot took a call. */
export class Lanes {
  /** @type {CallEvent[]} */
  calls = [];
  /** @type {CallEvent[][]} */
  #lanes = [];
  #dealt = 0;

  /** @param {number | null} slots Null if the run does not record them. */
  constructor(slots) {
    this.slots = slots;
  }

  /** @param {CallEvent} call */
  add(call) {
    if (call.start < (this.calls[this.#dealt - 1]?.start ?? 0)) this.#dealt = 0;
    this.calls.push(call);
  }

  /** @param {CallEvent} call */
  remove(call) {
    this.calls = this.calls.filter((other) => other !== call);
    this.#dealt = 0;
  }

  /** The lanes that have had a call. */
  used() {
    if (this.#dealt === 0) this.#lanes = [];
    for (const call of this.calls.splice(this.#dealt).sort((one, other) => one.start - other.start)) {
      this.#laneFor(call).push(call);
      this.#dealt = this.calls.push(call);
    }
    return this.#lanes;
  }

  /**
   * The share of the slots' time that went into calls which did not fail.
   * @param {number} now
   */
  busy(now) {
    const offered = (this.slots ?? this.used().length) * now;
    const taken = this.calls.reduce((sum, call) => sum + (call.ok ? (call.end ?? now) - call.start : 0), 0);
    return offered > 0 ? Math.min(1, taken / offered) : 0;
  }

  /** @param {CallEvent} call */
  #laneFor(call) {
    const free = this.#lanes.find((lane) => freeFrom(lane) <= call.start);
    if (free) return free;
    if (this.#lanes.length >= (this.slots || Infinity)) {
      // Times are rounded, so calls in one slot can seem to overlap.
      return this.#lanes.reduce((first, lane) => (freeFrom(lane) < freeFrom(first) ? lane : first));
    }
    /** @type {CallEvent[]} */
    const lane = [];
    this.#lanes.push(lane);
    return lane;
  }
}

/** @param {CallEvent[]} lane */
const freeFrom = (lane) => lane[lane.length - 1].end ?? Infinity;
