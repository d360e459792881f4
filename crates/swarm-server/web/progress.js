/** @import { CallEvent, DraftEvent, Host, RunEvent, SignalEvent } from "./types.js" */
import { Lanes } from "./lanes.js";

/**
 * @typedef {{signal: SignalEvent, order: string}} Entry
 * @typedef {{entries: Entry[], sorted: boolean}} Siblings
 * @typedef {{name: string, states: Map<string, number>}} Tally
 */

const MOST_NOTES = 100;
/** As the engine orders a path's segments: a signal's own work, its tasks, their reducer. */
const PREFIXES = ["s", "c", "b", "", "r"];

/** What the events of one stream add up to. */
export class Progress {
  /** @type {Map<string, Entry>} */
  signals = new Map();
  /** @type {Map<number, Tally>} By layer. */
  tallies = new Map();
  /** @type {Map<string, Lanes>} */
  hosts;
  /** @type {Map<number, DraftEvent>} */
  drafts = new Map();
  /** @type {string[]} */
  notes = [];
  ended = false;
  /** @type {Map<string | null, Siblings>} */
  #children = new Map();
  /** @type {Set<string | null>} Parents that have not arrived. Their children count as roots until then. */
  #absent = new Set();
  /** @type {Map<number, CallEvent>} */
  #calls = new Map();
  #latest = 0;
  /** @type {number | undefined} When the run's clock was at zero, in seconds on the page's. */
  #origin;

  /** @param {Host[]} hosts */
  constructor(hosts) {
    this.hosts = new Map(hosts.map(({ host, slots }) => [host, new Lanes(slots)]));
  }

  /** The run's clock, in seconds. */
  get now() {
    if (this.ended || this.#origin === undefined) return this.#latest;
    return Math.max(this.#latest, performance.now() / 1000 - this.#origin);
  }

  /** @param {RunEvent} event */
  take(event) {
    switch (event.type) {
      case "signal":
        return this.#signal(event);
      case "call":
        return this.#call(event);
      case "draft":
        if (typeof this.#calls.get(event.call)?.end !== "number") this.drafts.set(event.call, event);
        return;
      case "note":
        this.notes = [...this.notes.slice(1 - MOST_NOTES), event.text];
        return;
      case "clock":
        this.#origin = performance.now() / 1000 - event.seconds;
        return;
      case "end":
        this.ended = true;
        this.drafts.clear();
    }
  }

  roots() {
    return [...this.#absent].flatMap((parent) => this.children(parent)).sort(byOrder);
  }

  /** @param {string | null} path */
  children(path) {
    const siblings = this.#children.get(path);
    if (!siblings) return [];
    if (!siblings.sorted) siblings.entries.sort(byOrder);
    siblings.sorted = true;
    return siblings.entries;
  }

  /** @param {string} state */
  has(state) {
    return [...this.tallies.values()].some(({ states }) => states.get(state));
  }

  /** @param {SignalEvent} signal */
  #signal(signal) {
    const known = this.signals.get(signal.path);
    this.#count(signal, 1);
    if (known) {
      this.#count(known.signal, -1);
      known.signal = signal;
      return;
    }
    const entry = { signal, order: order(signal.path) };
    const siblings = this.#children.get(signal.parent) ?? { entries: [], sorted: false };
    siblings.entries.push(entry);
    siblings.sorted = false;
    this.#children.set(signal.parent, siblings);
    this.signals.set(signal.path, entry);
    this.#absent.delete(signal.path);
    if (signal.parent === null || !this.signals.has(signal.parent)) this.#absent.add(signal.parent);
  }

  /**
   * @param {SignalEvent} signal
   * @param {number} change
   */
  #count({ brain, layer, layer_index, state }, change) {
    // A nested brain numbers its own layers.
    if (brain) return;
    const tally = this.tallies.get(layer_index) ?? { name: layer, states: new Map() };
    tally.states.set(state, (tally.states.get(state) ?? 0) + change);
    this.tallies.set(layer_index, tally);
  }

  /** @param {CallEvent} call */
  #call(call) {
    const known = this.#calls.get(call.call);
    this.#latest = Math.max(this.#latest, call.end ?? call.start);
    if (call.end !== null) this.drafts.delete(call.call);
    if (known?.host === call.host) {
      Object.assign(known, call);
      return;
    }
    if (known) this.hosts.get(known.host)?.remove(known);
    const lanes = this.hosts.get(call.host) ?? new Lanes(null);
    lanes.add(call);
    this.hosts.set(call.host, lanes);
    this.#calls.set(call.call, call);
  }
}

/** @param {string} path */
function order(path) {
  return path.replace(/([a-z]*)(\d+)/g, (_, prefix, digits) => PREFIXES.indexOf(prefix) + digits.padStart(9, "0"));
}

/** @type {(one: Entry, other: Entry) => number} */
const byOrder = (one, other) => (one.order < other.order ? -1 : 1);
