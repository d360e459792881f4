/** @import { Child } from "./dom.js" */
import { el, fill } from "./dom.js";

let controls = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [help]
 */
export function labelled(label, control, help) {
  control.id ||= `control-${++controls}`;
  const note = help && el("small", { class: "muted", id: `${control.id}-help` }, help);
  if (note) control.setAttribute("aria-describedby", note.id);
  return el("div", { class: "control" }, el("label", { for: control.id }, label), control, note);
}

/**
 * @param {string} value
 * @param {(value: string) => void} changed
 * @param {Record<string, string>} [attributes]
 */
export function textField(value, changed, attributes = {}) {
  const input = el("input", { type: "text", autocomplete: "off", ...attributes });
  input.value = value;
  input.addEventListener("input", () => changed(input.value));
  return input;
}

/**
 * @param {string} value
 * @param {(value: string) => void} changed
 * @param {Record<string, string>} [attributes]
 */
export function textArea(value, changed, attributes = {}) {
  const area = el("textarea", { rows: "4", ...attributes });
  area.value = value;
  area.addEventListener("input", () => changed(area.value));
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) area.form?.requestSubmit();
  });
  return area;
}

/** @typedef {string | [value: string, label: string]} Option */

/**
 * @param {Option[]} options
 * @param {string} value
 * @param {(value: string) => void} changed
 */
export function dropDown(options, value, changed) {
  const select = el("select");
  setOptions(select, options, value);
  select.addEventListener("change", () => changed(select.value));
  return select;
}

/**
 * @param {HTMLSelectElement} select
 * @param {Option[]} options
 * @param {string} value
 */
export function setOptions(select, options, value) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  fill(select, ...pairs.map(([value, label]) => el("option", { value }, label)));
  select.value = value;
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} changed
 */
export function checkBox(label, checked, changed) {
  const input = el("input", { type: "checkbox" });
  input.checked = checked;
  input.addEventListener("change", () => changed(input.checked));
  return el("label", { class: "check" }, input, label);
}

/**
 * One of several large buttons, of which one is chosen.
 * @param {string} group
 * @param {boolean} checked
 * @param {() => void} chosen
 * @param {string} title
 * @param {Child[]} content
 */
export function choiceCard(group, checked, chosen, title, ...content) {
  const radio = el("input", { type: "radio", name: group });
  radio.checked = checked;
  radio.addEventListener("change", chosen);
  return el("label", { class: "choice" }, radio, el("strong", {}, title), ...content);
}

/**
 * A table that scrolls sideways where it does not fit.
 * @param {string} name
 * @param {string[]} headings One that starts with `#` is over numbers.
 * @param {Child[][]} lines
 */
export function table(name, headings, lines) {
  /** @param {number} column */
  const look = (column) => ({ class: headings[column]?.startsWith("#") ? "number" : "" });
  const head = headings.map((heading, column) => el("th", look(column), heading.replace(/^#/, "") || "(no name)"));
  const body = lines.map((cells) => el("tr", {}, ...cells.map((cell, column) => el("td", look(column), cell))));
  const whole = el("table", {}, el("thead", {}, el("tr", {}, ...head)), el("tbody", {}, ...body));
  return el("div", { class: "scroll", tabindex: "0", role: "group", "aria-label": name }, whole);
}
