/** @import { Child } from "./dom.js" */
/** @import { Ballot, Effect } from "./types.js" */
import { el, fill } from "./dom.js";
import { confidence, duration, facts, number } from "./format.js";
import { field, paged, prose } from "./widgets.js";

/** @typedef {{title: string, about: string, failed: boolean, body: () => Child[]}} Account */

/** @type {Record<string, string>} */
const PURPOSES = { work: "Call", qa: "Verdict", judge: "Judge", ask: "Script's call" };
/** @type {Record<string, string>} */
const ROLES = { system: "Persona", user: "Prompt", assistant: "Earlier reply", tool: "Tool's answer" };

/** @type {Record<string, (effect: Effect, ballots: Ballot[]) => Account>} */
const READERS = {
  call,
  command,
  learned,
  question,
  research: (effect) => errand("Research", effect),
  tool: (effect) => errand("Tool", effect),
  publication: (effect) => errand("Publication", effect),
};

/**
 * What a signal did, in order. Kinds that are only the journal's bookkeeping are left out.
 * @param {Effect[]} effects
 * @param {Ballot[]} ballots
 */
export function effectList(effects, ballots) {
  const known = effects.filter(({ kind }) => kind in READERS);
  if (known.length === 0) return null;
  const list = paged(known, (effect) => fold(READERS[effect.kind](effect, ballots), known.length <= 3));
  list.classList.add("effects");
  return field("Steps", list);
}

/**
 * @param {Account} account
 * @param {boolean} open
 */
function fold({ title, about, failed, body }, open) {
  const content = el("div", { class: "stack" });
  const summary = el("summary", {}, el("strong", { class: failed ? "bad" : "" }, title), " ");
  summary.append(el("span", { class: "muted" }, about));
  const details = el("details", {}, summary, content);
  details.addEventListener("toggle", () => fill(content, ...body()), { once: true });
  details.open = open;
  return details;
}

/** @param {unknown} value */
const text = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/**
 * @param {string} label
 * @param {unknown} value
 */
function part(label, value) {
  const blank = value === undefined || value === null || value === "" || (Array.isArray(value) && !value.length);
  return !blank && field(label, prose(text(value)));
}

/**
 * @param {Effect} effect
 * @param {Ballot[]} ballots
 * @returns {Account}
 */
function call({ request, outcome }, ballots) {
  const isOfTheSamples = ballots.length > 0 && request.purpose !== "judge";
  const ballot = isOfTheSamples ? ballots[request.sample] : undefined;
  const reply = outcome?.reply;
  /** @type {{role: string, content: string, pictures?: unknown[]}[]} */
  const messages = request.messages ?? [];
  return {
    title: PURPOSES[request.purpose] ?? "Call",
    about: facts(
      isOfTheSamples && (ballot ? `sample ${request.sample + 1}` : "after the samples"),
      ballot?.chosen && "chosen",
      request.attempt > 0 && `attempt ${request.attempt + 1}`,
      outcome?.host ? `${outcome.model} on ${outcome.host}` : request.model,
      reply && duration(outcome.seconds),
      reply && `${number(reply.prompt_tokens)} tokens in, ${number(reply.completion_tokens)} out`,
    ),
    failed: !reply,
    body: () => [
      ...messages.flatMap(({ role, content, pictures }) => [
        part(ROLES[role] ?? role, content),
        part("Pictures", pictures && `${pictures.length} sent with it`),
      ]),
      part("Reasoning", reply?.reasoning),
      part("Reply", reply?.text),
      part("Tools asked for", reply?.calls),
      part("Fault", outcome?.error),
    ],
  };
}

/**
 * @param {Effect} effect
 * @returns {Account}
 */
function learned({ request, outcome }) {
  const answer = outcome?.done?.answer;
  return {
    title: "Learned model",
    about: facts(request.model, answer && `${confidence(answer.confidence)} sure`),
    failed: !answer,
    body: () => [
      part("Answer", answer?.result),
      part("Next likeliest", answer?.runners_up?.join(", ")),
      part("Fault", outcome?.fault?.error),
    ],
  };
}

/**
 * @param {Effect} effect
 * @returns {Account}
 */
function command({ request, outcome }) {
  const verdict = outcome?.passed ? "passed" : "refused";
  return {
    title: "Check",
    about: facts(request.command[0], outcome?.error ? "failed" : verdict),
    failed: !outcome?.passed,
    body: () => [
      part("Command", request.command.join(" ")),
      part("Output", outcome?.output),
      part("Fault", outcome?.error),
    ],
  };
}

/**
 * @param {Effect} effect
 * @returns {Account}
 */
function question({ request, outcome }) {
  const [ruling, words] = typeof outcome === "string" ? [outcome] : Object.entries(outcome ?? { waiting: "" })[0];
  return {
    title: "Checkpoint",
    about: ruling.toLowerCase(),
    failed: false,
    body: () => [part("Question", request.message), part("Shown", request.result), part("Answer", words)],
  };
}

/**
 * @param {string} title
 * @param {Effect} effect
 * @returns {Account}
 */
function errand(title, { request, outcome }) {
  const { content, body, address: _digest, sample: _sample, ...asked } = request;
  const target = ["tool", "file", "files", "url", "search", "query", "to", "webhook"].find((name) => asked[name]);
  /** @type {{source: string, text: string, page?: number, sheet?: string}[] | undefined} */
  const pieces = outcome?.done?.pieces;
  return {
    title,
    about: target ? String(asked[target]).slice(0, 120) : "",
    failed: Boolean(outcome?.fault),
    body: () => [
      part("Request", asked),
      part("Content", content ?? body),
      pieces ? paged(pieces, (piece) => field(citation(piece), prose(piece.text))) : part("Answer", outcome?.done),
      part("Fault", outcome?.fault?.error),
    ],
  };
}

/**
 * @param {{source: string, page?: number, sheet?: string}} piece
 * @returns {string}
 */
function citation({ source, page, sheet }) {
  if (page) return `${source}, page ${page}`;
  return sheet ? `${source}, sheet ${sheet}` : source;
}
