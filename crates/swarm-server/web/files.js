/** @import { Brain, Uploaded } from "./types.js" */
import * as api from "./api.js";
import { button, el, fill, setText } from "./dom.js";
import { count, number } from "./format.js";
import { problemNotice } from "./widgets.js";

const TABLE_ENDING = /\.(xlsx|xlsm|xls|ods|csv|tsv|tab|jsonl|ndjson|json)$/i;
const MOST_LISTED = 12;
const MOST_PROBLEMS = 20;

/** Takes the files that are dropped or chosen, and sends each at once. */
export class Files {
  /** @type {Uploaded | undefined} */
  uploaded;
  /** Resolves once all that has been given is sent. */
  settled = Promise.resolve();
  #input = el("input", { type: "file", multiple: "", class: "unseen" });
  #progress = el("p", { class: "muted", "aria-live": "polite" });
  #problems = el("div", { class: "stack", role: "alert" });
  #list = el("div", { class: "actions" });
  #options;

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {boolean} options.takesTables Whether one file with a table's ending is a table, and no document.
   * @param {{upload: string, sheet?: string}} options.draft It is changed in place.
   * @param {() => Brain | undefined} options.brain
   * @param {() => void} options.changed
   */
  constructor(options) {
    this.#options = options;
    const zone = el("label", { class: "drop" }, this.#input, options.label);
    this.element = el("div", { class: "files" }, zone, this.#progress, this.#problems, this.#list);
    this.#input.addEventListener("change", () => {
      this.#take([...(this.#input.files ?? [])]);
      this.#input.value = "";
    });
    zone.addEventListener("dragenter", () => zone.classList.add("over"));
    zone.addEventListener("dragleave", () => zone.classList.remove("over"));
    zone.addEventListener("drop", async ({ dataTransfer }) => {
      zone.classList.remove("over");
      if (dataTransfer) this.#take(await droppedFiles(dataTransfer));
    });
  }

  /** Reads what the server has, as after a reload. */
  async refresh() {
    const { draft, brain, changed } = this.#options;
    try {
      this.uploaded = draft.upload
        ? await api.uploaded(draft.upload, { brain: brain()?.name, sheet: draft.sheet })
        : undefined;
    } catch (error) {
      if (api.isMissing(error)) this.forget();
      else this.#problems.append(problemNotice(error));
    }
    const names = this.uploaded?.files ?? [];
    const isLong = names.length > MOST_LISTED;
    const chips = (isLong ? [] : names).map((name) => {
      const remove = button("×", () => this.#remove(names.length > 1 ? name : undefined), "quiet");
      remove.ariaLabel = `Remove ${name}`;
      return el("span", { class: "chip" }, el("span", { class: "line" }, name), remove);
    });
    fill(
      this.#list,
      ...chips,
      isLong && count(names.length, "file"),
      isLong && button("Remove all", () => this.#remove(), "quiet"),
    );
    changed();
  }

  /** For an upload that a run has used up. */
  forget() {
    Object.assign(this.#options.draft, { upload: "", sheet: "" });
    this.uploaded = undefined;
  }

  /** @param {string} [name] The default is all of them. */
  async #remove(name) {
    fill(this.#problems);
    await api
      .deleteUpload(this.#options.draft.upload, name)
      .catch((error) => this.#problems.append(problemNotice(error)));
    if (!name) this.forget();
    await this.refresh();
  }

  /** @param {File[]} files */
  #take(files) {
    if (files.length > 0) this.settled = this.settled.then(() => this.#send(files));
  }

  /** @param {File[]} files */
  async #send(files) {
    const { draft, takesTables } = this.#options;
    const isTable = takesTables && files.length === 1 && TABLE_ENDING.test(files[0].name);
    if (draft.upload && (isTable || this.uploaded?.table)) await this.#remove();
    fill(this.#problems);
    let refused = 0;
    for (const [index, file] of files.entries()) {
      setText(
        this.#progress,
        files.length > 1 ? `Sending file ${number(index + 1)} of ${number(files.length)}…` : "Sending…",
      );
      try {
        draft.upload = await this.#sendOne(file, isTable);
      } catch (error) {
        if (++refused <= MOST_PROBLEMS) this.#problems.append(problemNotice(error));
      }
    }
    setText(
      this.#progress,
      refused > 0 && files.length > 1 ? `Left out: ${number(refused)} of ${count(files.length, "file")}.` : "",
    );
    await this.refresh();
  }

  /**
   * @param {File} file
   * @param {boolean} table
   */
  async #sendOne(file, table) {
    const brain = this.#options.brain();
    if (brain && file.size > brain.largest_file) {
      const message = `${file.name} is larger than this brain's limit of ${count(brain.largest_file, "byte")}`;
      throw new api.Refusal(413, message, "Split it, or have `Limits.FileSize` raised.");
    }
    return (await api.upload(file, { brain: brain?.name, table, upload: this.#options.draft.upload })).upload;
  }
}

/**
 * A folder stands for the files in it that are not hidden.
 * @param {DataTransfer} dropped
 * @returns {Promise<File[]>}
 */
async function droppedFiles(dropped) {
  const entries = [...dropped.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return [...dropped.files];
  const files = [];
  for (const entry of entries) {
    if (/^(\.|~\$|Thumbs\.db$|desktop\.ini$)/.test(entry.name)) continue;
    if (entry.isFile) {
      files.push(await new Promise((found, failed) => /** @type {FileSystemFileEntry} */ (entry).file(found, failed)));
      continue;
    }
    // It gives some of its entries at a time.
    const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
    for (let known = -1; known < entries.length; ) {
      known = entries.length;
      entries.push(...(await new Promise((found, failed) => reader.readEntries(found, failed))));
    }
  }
  return files;
}
