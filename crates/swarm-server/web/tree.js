/** @import { Entry, Progress } from "./progress.js" */
/** @import { SignalEvent } from "./types.js" */
import { el, refiller } from "./dom.js";
import { percent, tone } from "./format.js";

/** @typedef {{entry: Entry, level: number, position: number, siblings: number, branches: boolean}} Row */

const ROW_HEIGHT = 30;
const OVERSCAN = 6;

/** The signal tree. Only the rows in view exist in the document. */
export class Tree {
  #sheet = el("div", { role: "presentation" });
  element = el("div", { class: "tree", role: "tree", tabindex: "0", "aria-label": "Signals" }, this.#sheet);
  /** @type {number | null} How many signals fit the search, if there is one. */
  found = null;
  /** @type {((signal: SignalEvent) => boolean) | null} */
  #fits = null;
  /** Whether the chosen signal has yet to be brought into view. */
  #isAdrift = true;
  /** @type {Progress | undefined} */
  #progress;
  /** @type {Set<string>} */
  #closed = new Set();
  /** @type {Row[]} */
  #rows = [];
  /** @type {Map<string, number>} */
  #indexes = new Map();
  /** How many signals there were when the rows were listed. */
  #listed = -1;
  /** @type {Map<string, {element: HTMLElement, refill: ReturnType<typeof refiller>}>} */
  #items = new Map();
  #changed;

  /**
   * @param {string | null} chosen
   * @param {(path: string) => void} changed Hears which signal has been chosen.
   */
  constructor(chosen, changed) {
    this.chosen = chosen;
    this.#changed = changed;
    this.element.style.setProperty("--row", `${ROW_HEIGHT}px`);
    this.element.addEventListener("scroll", () => this.#draw());
    this.element.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {Progress} progress */
  paint(progress) {
    if (progress !== this.#progress || progress.signals.size !== this.#listed || this.#fits) {
      this.#progress = progress;
      this.#list();
    }
    if (this.chosen === null || (progress.ended && !progress.signals.has(this.chosen))) {
      this.chosen = this.#rows[0]?.entry.signal.path ?? this.chosen;
    }
    const index = this.#indexes.get(this.chosen ?? "");
    if (this.#isAdrift && index !== undefined && this.element.clientHeight > 0) {
      this.#isAdrift = false;
      this.#scrollTo(index);
    }
    this.#draw();
  }

  /**
   * Lists only the signals with all of these words in their path, their layer or the start of their texts.
   * @param {string} text
   * @param {string} wantedState
   */
  search(text, wantedState) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    /** @param {SignalEvent} signal */
    const fits = ({ path, layer, task, result, state }) => {
      const whole = `${path} ${layer} ${task} ${result ?? ""}`.toLowerCase();
      return (!wantedState || state === wantedState) && words.every((word) => whole.includes(word));
    };
    this.#fits = words.length > 0 || wantedState ? fits : null;
    this.#listed = -1;
  }

  /** @param {number} index */
  #scrollTo(index) {
    const { scrollTop, clientHeight } = this.element;
    const top = index * ROW_HEIGHT;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
  }

  /**
   * Opens the way to a signal, and brings it into view.
   * @param {string} path
   */
  choose(path) {
    if (!this.#indexes.has(path)) {
      for (let above = this.#parent(path); above; above = this.#parent(above)) this.#closed.delete(above);
      this.#list();
    }
    const index = this.#indexes.get(path);
    if (index === undefined) return;
    this.chosen = path;
    this.#scrollTo(index);
    this.#draw();
    this.#changed(path);
  }

  /** @param {string} path */
  #parent(path) {
    return this.#progress?.signals.get(path)?.signal.parent;
  }

  /** @param {string} path */
  #toggle(path) {
    if (!this.#closed.delete(path)) this.#closed.add(path);
    this.#list();
    this.choose(path);
  }

  #list() {
    const progress = this.#progress;
    if (!progress) return;
    this.#rows = [];
    this.#indexes.clear();
    this.#listed = progress.signals.size;
    // No recursion: a chain of signals can be deeper than the call stack.
    const stack = [{ entries: progress.roots(), next: 0 }];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const entry = top.entries[top.next++];
      if (!entry) {
        stack.pop();
        continue;
      }
      const { path } = entry.signal;
      const children = progress.children(path);
      const branches = children.length > 0;
      const nested = { entry, level: stack.length, position: top.next, siblings: top.entries.length, branches };
      if (this.#fits?.(entry.signal) ?? true) {
        this.#indexes.set(path, this.#rows.length);
        this.#rows.push(
          this.#fits ? { entry, level: 1, position: this.#rows.length + 1, siblings: -1, branches: false } : nested,
        );
      }
      if (branches && (this.#fits || !this.#closed.has(path))) stack.push({ entries: children, next: 0 });
    }
    this.found = this.#fits && this.#rows.length;
    this.#sheet.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
  }

  #draw() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - OVERSCAN);
    const rows = this.#rows.slice(first, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + OVERSCAN);
    // `aria-activedescendant` must point at something, even when that is scrolled out of view.
    const chosen = this.#indexes.get(this.chosen ?? "");
    if (chosen !== undefined && chosen < first) rows.unshift(this.#rows[chosen]);
    else if (chosen !== undefined && chosen >= first + rows.length) rows.push(this.#rows[chosen]);

    const wanted = new Set(rows.map((row) => row.entry.signal.path));
    for (const [path, { element }] of this.#items) {
      if (wanted.has(path)) continue;
      element.remove();
      this.#items.delete(path);
    }
    rows.forEach((row, place) => {
      const element = this.#item(row);
      const occupant = this.#sheet.children[place] ?? null;
      if (occupant !== element) this.#sheet.insertBefore(element, occupant);
    });
    if (chosen === undefined) this.element.removeAttribute("aria-activedescendant");
    else this.element.setAttribute("aria-activedescendant", `signal-${this.chosen}`);
  }

  /** @param {Row} row */
  #item({ entry: { signal }, level, position, siblings, branches }) {
    const { path, state, task, result, agreement } = signal;
    const texts = result && result !== task ? [task, result] : [task];
    const { element, refill } = this.#items.get(path) ?? this.#newItem(path);
    element.style.top = `${(this.#indexes.get(path) ?? 0) * ROW_HEIGHT}px`;
    element.style.setProperty("--depth", String(level - 1));
    element.ariaLevel = String(level);
    element.ariaPosInSet = String(position);
    element.ariaSetSize = String(siblings);
    element.ariaSelected = String(path === this.chosen);
    element.ariaExpanded = branches ? String(!this.#closed.has(path)) : null;
    refill(signal, () => [
      el("span", { class: "twisty" }),
      el("i", { class: `dot ${tone(state)}` }),
      el("strong", { class: "line" }, signal.brain ? `${signal.brain}: ${signal.layer}` : signal.layer),
      el("span", { class: "excerpt muted" }, ...texts.map((text) => el("span", { class: "line" }, text))),
      state !== "done" && el("small", { class: tone(state) }, state),
      agreement !== null && el("small", { class: "muted" }, `${percent(agreement)} agree`),
    ]);
    return element;
  }

  /** @param {string} path */
  #newItem(path) {
    const element = el("div", { role: "treeitem", id: `signal-${path}` });
    element.addEventListener("click", ({ target }) => {
      if (element.ariaExpanded && target === element.firstChild) this.#toggle(path);
      else this.choose(path);
    });
    const item = { element, refill: refiller(element) };
    this.#items.set(path, item);
    return item;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const index = this.#indexes.get(this.chosen ?? "") ?? 0;
    const row = this.#rows[index];
    if (!row || event.altKey || event.ctrlKey || event.metaKey) return;
    const { path } = row.entry.signal;
    const closed = row.branches && this.#closed.has(path);
    const open = row.branches && !closed;
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT);
    /** @param {number} to */
    const go = (to) => this.choose(this.#rows[Math.max(0, Math.min(to, this.#rows.length - 1))].entry.signal.path);
    /** @type {Record<string, () => unknown>} */
    const keys = {
      ArrowDown: () => go(index + 1),
      ArrowUp: () => go(index - 1),
      PageDown: () => go(index + page),
      PageUp: () => go(index - page),
      Home: () => go(0),
      End: () => go(Infinity),
      ArrowRight: () => (closed ? this.#toggle(path) : open && go(index + 1)),
      ArrowLeft: () => (open ? this.#toggle(path) : this.choose(this.#parent(path) ?? path)),
      Enter: () => row.branches && this.#toggle(path),
    };
    if (!(event.key in keys)) return;
    event.preventDefault();
    keys[event.key]();
  }
}
