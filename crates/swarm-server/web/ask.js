/** @import { Brain } from "./types.js" */
import * as api from "./api.js";
import { Diagram } from "./diagram.js";
import { el, guarded, refiller, setTitle, submitOnControlEnter } from "./dom.js";
import { count, facts } from "./format.js";
import { every } from "./timing.js";
import { notice, problemBox, prose } from "./widgets.js";

/** Outlives the page, so that a look at the inbox does not cost the user's text. */
const unsent = { brain: "", task: "" };

/** @param {AbortSignal} left */
export function askPage(left) {
  setTitle("Ask");
  /** @type {Brain[]} */
  let brains = [];
  const loadProblem = problemBox();
  const startProblem = problemBox();
  const choices = el("div", { class: "choices" });
  const about = el("section", { class: "stack", "aria-label": "Layers" });
  const refillChoices = refiller(choices);
  const refillAbout = refiller(about);
  const task = el("textarea", { id: "task", rows: "4", required: "", placeholder: "What should it work on?" });
  const submit = el("button", { type: "submit", class: "primary" }, "Ask");
  const form = el(
    "form",
    { class: "stack" },
    el("fieldset", {}, el("legend", {}, "Brain"), choices),
    el("div", {}, el("label", { for: "task" }, "Task"), task),
    startProblem.element,
    el("div", { class: "actions" }, submit, el("span", { class: "muted shortcut" }, "or Ctrl+Enter")),
  );

  /** @param {Brain} brain */
  function choice({ name, description, error }) {
    const radio = el("input", { type: "radio", name: "brain", required: "" });
    radio.checked = name === unsent.brain;
    radio.addEventListener("change", () => {
      unsent.brain = name;
      describe();
    });
    return el(
      "label",
      { class: "choice" },
      radio,
      el("strong", {}, name),
      description && el("span", { class: "muted" }, description),
      error && el("span", { class: "held" }, "Its last edit is broken"),
    );
  }

  function describe() {
    const brain = brains.find(({ name }) => name === unsent.brain);
    if (!brain) return;
    const hosts = brain.hosts.map(({ host, slots }) => `${host} (${count(slots, "slot")})`);
    refillAbout(brain, () => [
      brain.error &&
        notice("held", "The last edit is broken, so the version before it still answers", prose(brain.error)),
      el("h2", {}, `How ${brain.name} works`),
      new Diagram(brain.layers).element,
      hosts.length > 0 && el("p", { class: "muted" }, `Hosts: ${facts(...hosts)}`),
    ]);
  }

  async function load() {
    try {
      brains = await api.brains();
    } catch (error) {
      return loadProblem.show(error);
    }
    loadProblem.clear();
    if (!brains.some(({ name }) => name === unsent.brain)) unsent.brain = brains[0]?.name ?? "";
    refillChoices(brains, () => brains.map(choice));
    describe();
  }

  async function start() {
    try {
      const id = await api.start(unsent.brain, task.value);
      unsent.task = "";
      if (!left.aborted) location.hash = `#/runs/${id}`;
    } catch (error) {
      startProblem.show(error);
    }
  }

  task.value = unsent.task;
  task.addEventListener("input", () => {
    unsent.task = task.value;
  });
  submitOnControlEnter(task);
  form.addEventListener("submit", guarded(submit, start));
  load();
  every(3000, left, load);
  return el("div", { class: "page narrow" }, el("h1", {}, "Ask a brain"), loadProblem.element, form, about);
}
