import { el } from "./dom.js";

const KEY = "swarm-token";

/** @type {Promise<void> | undefined} */
let asking;

export const token = () => sessionStorage.getItem(KEY);

/** Resolves once the user has answered. Requests that were refused together share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const input = el("input", { id: "token", type: "password", required: "" });
    const form = el(
      "form",
      { method: "dialog", class: "stack" },
      el("h2", { id: "token-title" }, "This server needs its token"),
      el("p", { class: "muted" }, "It was set with --token or SWARM_TOKEN. This tab keeps it until you close it."),
      token() !== null && el("p", { class: "bad", role: "alert" }, "That token was not accepted."),
      el("div", {}, el("label", { for: "token" }, "Token"), input),
      el("button", { type: "submit", class: "primary" }, "Continue"),
    );
    const dialog = el("dialog", { "aria-labelledby": "token-title" }, form);
    form.addEventListener("submit", () => sessionStorage.setItem(KEY, input.value.trim()));
    dialog.addEventListener("cancel", (event) => event.preventDefault());
    dialog.addEventListener("close", () => {
      dialog.remove();
      asking = undefined;
      resolve();
    });
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
