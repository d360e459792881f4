import * as api from "./api.js";
import { BrainPicker } from "./brain-picker.js";
import { labelled, textArea } from "./controls.js";
import { Diagram } from "./diagram.js";
import { el, guarded, refiller, setTitle } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { Files } from "./files.js";
import { count, facts } from "./format.js";
import { notice, problemBox, prose } from "./widgets.js";

/** @param {AbortSignal} left */
export function askPage(left) {
  setTitle("Ask");
  const draft = loadDraft("ask", { brain: "", vars: {}, task: "", upload: "" });
  const problem = problemBox();
  const about = el("section", { class: "stack", "aria-label": "Layers" });
  const refillAbout = refiller(about);
  const picker = new BrainPicker(draft, changed, left);
  const label = "Drop documents or pictures here, or choose some";
  const files = new Files({ label, takesTables: false, draft, brain: () => picker.brain, changed });
  const task = textArea(draft.task, keepTask, { placeholder: "What should it work on?" });
  const submit = el("button", { type: "submit", class: "primary" }, "Ask");
  const actions = el("div", { class: "actions" }, submit, el("span", { class: "muted shortcut" }, "or Ctrl+Enter"));
  const form = el("form", { class: "stack" }, picker.element, labelled("Task", task), files.element, picker.fields);
  form.append(problem.element, actions);

  /** @param {string} text */
  function keepTask(text) {
    draft.task = text;
    changed();
  }

  function changed() {
    if (!left.aborted) saveDraft("ask", draft);
    const { brain } = picker;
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

  async function start() {
    await picker.loaded;
    await files.settled;
    try {
      const id = await api.start("runs", {
        brain: draft.brain,
        task: draft.task,
        vars: picker.vars,
        upload: draft.upload || null,
      });
      saveDraft("ask", { ...draft, task: "", upload: "" });
      if (!left.aborted) location.hash = `#/runs/${id}`;
    } catch (error) {
      problem.show(error);
    }
  }

  form.addEventListener("submit", guarded(submit, start));
  files.settled = picker.loaded.then(() => files.refresh());
  return el("div", { class: "page narrow" }, el("h1", {}, "Ask a brain"), form, about);
}
