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
  isWaitingForHosts = false;
  /** @type {Set<SignalEvent>} Those whose results were split. */
  #splitters = new Set();
  /** @type {Map<number, string>} The calls in flight, each with the path of the outermost signal that it is for. */
  #flights = new Map();
  /** @type {Set<number>} The layers that have made a call. */
  #callers = new Set();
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
      case "outage":
        this.isWaitingForHosts = event.waiting;
        return;
      case "clock":
        this.#origin = performance.now() / 1000 - event.seconds;
        return;
      case "end":
        this.ended = true;
        this.isWaitingForHosts = false;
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

  /**
   * Each layer's tasks by their state. Those that wait for a slot, or have not entered the layer yet, are `queued`.
   * @returns {Map<number, Map<string, number>>}
   */
  load() {
    const layers = new Map([...this.tallies].map(([index, { states }]) => [index, new Map(states)]));
    /** @type {(layer: number, state: string, amount: number) => void} */
    const add = (layer, state, amount) =>
      void layers.get(layer)?.set(state, (layers.get(layer)?.get(state) ?? 0) + amount);
    const calling = [...new Set(this.#flights.values())].map((path) => this.signals.get(path)?.signal.layer_index);
    for (const layer of this.#callers) {
      const queued = Math.max(
        0,
        (layers.get(layer)?.get("running") ?? 0) - calling.filter((own) => own === layer).length,
      );
      add(layer, "running", -queued);
      add(layer, "queued", queued);
    }
    for (const { path, tasks } of this.#splitters) {
      const children = this.#children.get(path)?.entries ?? [];
      const next = children.findLast(({ signal }) => /^\d+$/.test(signal.path.slice(path.length + 1)));
      if (next)
        add(
          next.signal.layer_index,
          this.ended ? "not started" : "queued",
          Math.max(0, (tasks ?? 0) - children.length),
        );
    }
    return layers;
  }

  /** @param {string} state */
  has(state) {
    return [...this.tallies.values()].some(({ states }) => states.get(state));
  }

  /** @param {SignalEvent} signal */
  #signal(signal) {
    const known = this.signals.get(signal.path);
    this.#count(signal, 1);
    if (signal.tasks && !signal.brain) this.#splitters.add(signal);
    if (known) {
      this.#splitters.delete(known.signal);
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
    const outermost = call.path.replace(/\.[sc]\d.*/, "");
    this.#callers.add(this.signals.get(outermost)?.signal.layer_index ?? -1);
    this.#flights.set(call.call, outermost);
    if (call.end !== null) {
      this.drafts.delete(call.call);
      this.#flights.delete(call.call);
    }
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
