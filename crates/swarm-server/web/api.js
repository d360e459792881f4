/** @import { Query } from "./address.js" */
/** @import * as Types from "./types.js" */
import { queryText } from "./address.js";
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

/** @param {unknown} error */
export const isMissing = (error) => error instanceof Refusal && error.status === 404;

const unreachable = () => new Refusal(0, "The server does not answer", "Check that `swarm serve` is still running.");

/**
 * A header carries bytes, one to a character.
 * @param {string} text
 */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/**
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
async function request(path, options = {}) {
  const sent = token();
  const headers = new Headers(typeof options.body === "string" ? { "Content-Type": "application/json" } : {});
  if (sent) headers.set("Authorization", `Bearer ${asBytes(sent)}`);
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

/**
 * @param {string} path
 * @param {Query} [query]
 */
const get = async (path, query = {}) => (await request(path + queryText(query))).json();

/**
 * @param {string} path
 * @param {object} [body]
 */
const post = async (path, body) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/** @param {(string | number)[]} parts */
const at = (...parts) => ["runs", ...parts].map(encodeURIComponent).join("/");

/** @type {() => Promise<Types.Brain[]>} */
export const brains = async () => (await get("brains")).brains;

/** @type {() => Promise<Types.HostState[]>} */
export const hosts = async () => (await get("hosts")).hosts;

/** @type {(host: Types.HostState) => Promise<{seconds: number | null, error: string | null}>} */
export const checkHost = ({ host, model }) => post("hosts/check", { host, model });

/** @type {(query: Query) => Promise<{checkpoints: Types.Waiting[], runs: Types.WaitingRun[]}>} */
export const checkpoints = (query) => get("checkpoints", query);

/** @type {(query: Query) => Promise<Types.Summary[]>} */
export const runs = async (query) => (await get("runs", query)).runs;

/** @type {(id: string) => Promise<Types.Run>} */
export const run = (id) => get(at(id), { waiting: "0" });

/** @type {(id: string, path: string) => Promise<Types.Signal>} */
export const signal = (id, path) => get(at(id, "signals", path));

/** @type {(id: string, query: Query) => Promise<Types.Rows>} */
export const rows = (id, query) => get(at(id, "rows"), query);

/** @type {(id: string, row: number) => Promise<Types.RowInFull>} */
export const row = (id, row) => get(at(id, "rows", row));

/** @type {(kind: "runs" | "batches" | "evaluations" | "tunings", asked: object) => Promise<string>} */
export const start = async (kind, asked) => (await post(kind, asked)).run;

/** @type {(id: string) => Promise<string>} */
export const askAgain = async (id) => (await post(at(id, "again"))).run;

/** @type {(id: string) => Promise<unknown>} */
export const cancel = (id) => post(at(id, "cancel"));

/** @type {(id: string, query?: Query) => Promise<unknown>} */
export const resume = (id, query = {}) => post(at(id, "resume") + queryText(query));

/** @type {(id: string) => Promise<unknown>} */
export const deleteRun = (id) => request(at(id), { method: "DELETE" });

/** @type {(waiting: Types.Waiting, ruling: Types.Ruling) => Promise<unknown>} */
export const rule = ({ run, id, seen }, ruling) => post(at(run, "checkpoints", id), { ...ruling, seen });

/** @type {(run: string, ids: string[]) => Promise<unknown>} */
export const approve = (run, ids) => post(at(run, "approvals"), { ids });

/** @type {(question: {run: string, id: string}) => Promise<unknown>} */
export const undo = ({ run, id }) => post(at(run, "checkpoints", id, "undo"));

/** @type {(file: File, query: Query) => Promise<{upload: string, name: string}>} */
export const upload = async (file, query) =>
  (await request(`uploads${queryText({ ...query, name: file.name })}`, { method: "POST", body: file })).json();

/** @type {(id: string, query: Query) => Promise<Types.Uploaded>} */
export const uploaded = (id, query) => get(`uploads/${encodeURIComponent(id)}`, query);

/** @type {(id: string, name?: string) => Promise<unknown>} */
export const deleteUpload = (id, name) =>
  request(`uploads/${encodeURIComponent(id)}${queryText({ name })}`, { method: "DELETE" });

/**
 * Saves one of a run's files. A plain link could not send the token.
 * @param {string} id
 * @param {"output" | "brain"} part
 * @param {Query} query
 * @param {string} name
 */
export async function download(id, part, query, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(at(id, part) + queryText(query))).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * Hands over a run's events from its beginning. `EventSource` cannot send the token.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(event: Types.RunEvent) => void} take
 * @param {number} [row]
 * @returns {Promise<string | null>} The status at the end, or null if the stream broke off.
 */
export async function follow(id, signal, take, row) {
  const { body } = await request(at(id, "events") + queryText({ row }), { signal });
  if (!body) return null;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const text = (await reader.read().catch(() => null))?.value;
    if (text === undefined || signal.aborted) return null;
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      /** @type {Types.RunEvent} */
      const event = JSON.parse(line.slice("data:".length));
      take(event);
      if (event.type === "end") return event.status;
    }
  }
}
