// The ways to correct a proposed result: a list of choices, a form, or plain text.

/** @import { Waiting } from "./types.js" */
import { dropDown, labelled, textArea, textField } from "./controls.js";
import { el, fill } from "./dom.js";
import { confidence, facts } from "./format.js";

/**
 * @typedef {object} Editor
 * @property {HTMLElement} element
 * @property {() => string | null} text The correction, or null if there is none. It throws what is wrong with it.
 * @property {() => boolean} isChanged
 * @property {HTMLElement | null} first What takes the focus, unless that is the button to approve.
 *
 * @typedef {Record<string, string>} Typed What is in an editor's fields. It is changed in place.
 * @typedef {(waiting: Waiting, typed: Typed, changed: () => void) => Editor} MakeEditor
 */

const MOST_OPTIONS = 200;

/** @type {MakeEditor} */
export function editorFor(waiting, typed, changed) {
  if (waiting.choices.length > 0) return choiceEditor(waiting, typed, changed);
  return (waiting.schema?.properties && objectIn(waiting.result) ? formEditor : textEditor)(waiting, typed, changed);
}

/**
 * @param {string} text
 * @returns {Record<string, unknown> | null} Null too if a number in it would lose digits here.
 */
function objectIn(text) {
  try {
    const value = JSON.parse(text);
    const hasLongNumber = /[\d.]{16}/.test(text.replace(/"(\\.|[^"\\])*"/g, ""));
    return value && typeof value === "object" && !Array.isArray(value) && !hasLongNumber ? value : null;
  } catch {
    return null;
  }
}

/** @type {MakeEditor} */
function textEditor({ result }, typed, changed) {
  /** @param {string} text */
  const keep = (text) => {
    typed.text = text;
    changed();
  };
  const area = textArea(typed.text ?? result, keep, {
    rows: String(Math.min(16, 3 + result.split("\n").length + Math.floor(result.length / 60))),
  });
  // A field has its own line breaks.
  const isChanged = () => area.value !== result.replace(/\r\n?/g, "\n");
  return {
    element: labelled("Proposed result", area, "Change it here if it is wrong."),
    text: () => (isChanged() ? area.value : null),
    isChanged,
    first: null,
  };
}

/** @type {MakeEditor} */
function choiceEditor({ id, result, choices }, typed, changed) {
  const list = el("ul", {
    role: "listbox",
    id: `choices-${id}`,
    "aria-label": "Choices",
    class: "options",
    tabindex: "-1",
  });
  const input = textField(typed.search ?? "", search, {
    role: "combobox",
    "aria-controls": list.id,
    "aria-expanded": "true",
    placeholder: "Type to find another",
  });
  let shown = choices;
  const chosen = () => typed.choice ?? result;

  /** @param {string} text */
  function plain(text) {
    return text
      .toLowerCase()
      .replace(/[\s_-]+/g, " ")
      .trim();
  }

  function narrow() {
    const wanted = plain(input.value);
    const rank = (/** @type {string} */ choice) =>
      -Number(plain(choice) === wanted) - Number(plain(choice).startsWith(wanted));
    const fits = (/** @type {string} */ choice) => wanted.split(" ").every((word) => plain(choice).includes(word));
    shown = choices
      .filter(fits)
      .sort((one, other) => rank(one) - rank(other))
      .slice(0, MOST_OPTIONS);
  }

  /** @param {string} text */
  function search(text) {
    typed.search = text;
    narrow();
    choose(text.trim() ? (shown[0] ?? "") : result);
  }

  /** @param {string} choice */
  function choose(choice) {
    typed.choice = choice;
    paint();
    list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    changed();
  }

  function paint() {
    const option = (/** @type {string} */ choice, /** @type {number} */ index) => {
      const mark = choice === result && el("small", { class: "muted" }, "proposed");
      const item = el(
        "li",
        { role: "option", id: `${list.id}-${index}`, "aria-selected": String(choice === chosen()) },
        el("span", {}, choice),
        mark,
      );
      item.addEventListener("click", () => {
        choose(choice);
        input.focus();
      });
      return item;
    };
    fill(list, ...shown.map(option));
    list.hidden = shown.length === 0;
    input.setAttribute(
      "aria-activedescendant",
      shown.includes(chosen()) ? `${list.id}-${shown.indexOf(chosen())}` : "",
    );
  }

  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || shown.length === 0) return;
    event.preventDefault();
    choose(shown[Math.max(0, Math.min(shown.length - 1, shown.indexOf(chosen()) + step))]);
  });
  narrow();
  paint();
  const proposal = el("p", { class: "proposal" }, result);
  return {
    element: el(
      "div",
      { class: "field" },
      el("h3", { class: "caption" }, "Proposed"),
      proposal,
      labelled("Your choice", input),
      list,
    ),
    text() {
      if (chosen() === "") throw new Error(`No choice has “${input.value}” in it`);
      return chosen() === result ? null : chosen();
    },
    isChanged: () => chosen() !== result,
    first: input,
  };
}

/** @type {MakeEditor} */
function formEditor({ result, schema, fields }, typed, changed) {
  const proposed = objectIn(result) ?? {};
  /** @type {Record<string, any>} */
  const properties = schema?.properties ?? {};
  const names = [...new Set([...Object.keys(properties), ...Object.keys(proposed)])];
  /** @type {(name: string) => string[]} */
  const typesOf = (name) =>
    [properties[name]?.type ?? (typeof (proposed[name] ?? "") === "string" ? "string" : [])].flat();
  const isText = (/** @type {string} */ name) => typesOf(name).includes("string");
  /** @type {(name: string, value: unknown) => string} */
  const asTyped = (name, value) =>
    value === undefined || value === null
      ? ""
      : isText(name) && typeof value === "string"
        ? value
        : JSON.stringify(value);
  const shownAtFirst = (/** @type {string} */ name) => asTyped(name, proposed[name]);
  const changedNames = () => names.filter((name) => (typed[name] ?? shownAtFirst(name)) !== shownAtFirst(name));

  /** @param {string} name */
  function control(name) {
    const value = typed[name] ?? shownAtFirst(name);
    const keep = (/** @type {string} */ text) => {
      typed[name] = text;
      changed();
    };
    /** @type {unknown[] | undefined} */
    const options = properties[name]?.enum ?? (typesOf(name).includes("boolean") ? [true, false] : undefined);
    if (options)
      return dropDown([...new Set(["", value, ...options.map((option) => asTyped(name, option))])], value, keep);
    return /[\r\n]/.test(value) || value.length > 80 ? textArea(value, keep) : textField(value, keep);
  }

  /** @param {string} name */
  function typedValue(name) {
    const text = typed[name].trim();
    if (text === "" && !schema?.required?.includes(name)) return undefined;
    if (text === "" && typesOf(name).includes("null")) return null;
    if (isText(name)) return text;
    const isNumber = typesOf(name).some((type) => type === "number" || type === "integer");
    const value = objectIn(`{"value": ${text}}`)?.value;
    if (value !== undefined && (!isNumber || typeof value === "number")) return value;
    throw new Error(
      `“${name}” must be ${isNumber ? "a number such as 1234.5, of at most 15 digits" : "written as JSON"}`,
    );
  }

  const controls = names.map(control);
  const help = (/** @type {string} */ name) =>
    facts(
      typeof fields[name]?.confidence === "number" && `${confidence(fields[name].confidence)} sure`,
      properties[name]?.description,
    );
  return {
    element: el("div", { class: "fields" }, ...names.map((name, index) => labelled(name, controls[index], help(name)))),
    text() {
      const changes = changedNames().map((name) => [name, typedValue(name)]);
      return changes.length > 0 ? JSON.stringify({ ...proposed, ...Object.fromEntries(changes) }) : null;
    },
    isChanged: () => changedNames().length > 0,
    first: null,
  };
}
