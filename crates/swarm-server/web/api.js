/** @import { Brain, Ruling, Run, RunEvent, Signal, Summary, Waiting } from "./types.js" */
import { askForToken, token } from "./token.js";

export class Refusal extends Error {
  /**
   * @param {number} status 0 if the server did not answer.
   * @param {string} message
   * @param {string} [hint]
   */
  constructor(status, message, hint = "") {
    super(message);
    this.status = status;
    this.hint = hint;
  }
}

const unreachable = () => new Refusal(0, "The server does not answer", "Check that `swarm serve` is still running.");

/**
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
async function request(path, options = {}) {
  const sent = token();
  const headers = new Headers(options.body ? { "Content-Type": "application/json" } : {});
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  const response = await fetch(`swarm/${path}`, { ...options, headers, cache: "no-store" }).catch(() => {
    throw unreachable();
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (token() === sent) await askForToken();
    return request(path, options);
  }
  const error = (await response.json().catch(() => null))?.error;
  throw new Refusal(response.status, error?.message ?? `The server answered ${response.status}`, error?.hint);
}

/** @param {string} path */
const get = async (path) => (await request(path)).json();

/**
 * @param {string} path
 * @param {object} [body]
 */
const post = async (path, body) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/** @param {string[]} parts */
const at = (...parts) => ["runs", ...parts].map(encodeURIComponent).join("/");

/** @type {() => Promise<Brain[]>} */
export const brains = async () => (await get("brains")).brains;

/** @type {() => Promise<Waiting[]>} */
export const checkpoints = async () => (await get("checkpoints")).checkpoints;

/** @type {(limit: number, before?: string) => Promise<Summary[]>} */
export const runs = async (limit, before) =>
  (await get(`runs?limit=${limit}${before ? `&before=${encodeURIComponent(before)}` : ""}`)).runs;

/** @type {(id: string) => Promise<Run>} */
export const run = (id) => get(at(id));

/** @type {(id: string, path: string) => Promise<Signal>} */
export const signal = (id, path) => get(at(id, "signals", path));

/** @type {(brain: string, task: string) => Promise<string>} */
export const start = async (brain, task) => (await post("runs", { brain, task })).run;

/** @type {(id: string) => Promise<unknown>} */
export const cancel = (id) => post(at(id, "cancel"));

/** @type {(id: string, retryFailed: boolean) => Promise<unknown>} */
export const resume = (id, retryFailed) => post(`${at(id, "resume")}?retry_failed=${retryFailed}`);

/** @type {(waiting: Waiting, ruling: Ruling) => Promise<unknown>} */
export const rule = ({ run, path, seen }, ruling) => post(at(run, "checkpoints", path), { ...ruling, seen });

/**
 * Hands over a run's events from its beginning. `EventSource` cannot send the token.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(event: RunEvent) => void} take
 * @returns {Promise<string | null>} The status at the end, or null if the stream broke off.
 */
export async function follow(id, signal, take) {
  const { body } = await request(at(id, "events"), { signal });
  if (!body) return null;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const text = (await reader.read().catch(() => null))?.value;
    if (text === undefined || signal.aborted) return null;
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      /** @type {RunEvent} */
      const event = JSON.parse(line.slice("data:".length));
      take(event);
      if (event.type === "end") return event.status;
    }
  }
}
