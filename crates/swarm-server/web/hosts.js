/** @import { HostState } from "./types.js" */
import * as api from "./api.js";
import { button, el, fill, refiller, setTitle } from "./dom.js";
import { count, duration, facts, number, sentence } from "./format.js";
import { every } from "./timing.js";
import { empty, explanation, field, problemBox, status } from "./widgets.js";

/** @param {AbortSignal} left */
export function hostsPage(left) {
  setTitle("Hosts");
  const problem = problemBox();
  const list = el("div", { class: "stack" });
  const refill = refiller(list);
  /** @type {ReturnType<typeof card>[]} */
  let cards = [];

  async function load() {
    try {
      const hosts = await api.hosts();
      problem.clear();
      refill(
        hosts.map(({ host, model }) => [host, model]),
        () => {
          cards = hosts.map(card);
          return hosts.length > 0
            ? cards.map(({ element }) => element)
            : [empty("No hosts", "The served brains call no language model.")];
        },
      );
      hosts.forEach((host, index) => void cards[index].show(host));
    } catch (error) {
      problem.show(error);
    }
  }

  load();
  every(1000, left, load);
  const about = el(
    "p",
    { class: "muted" },
    "This is what the calls of this server have shown. A check makes one short call.",
  );
  return el("div", { class: "page narrow" }, el("header", {}, el("h1", {}, "Hosts"), about), problem.element, list);
}

/** @param {HostState} first */
function card(first) {
  const body = el("div", { class: "figures" });
  const refill = refiller(body);
  const checked = el("p", { "aria-live": "polite" });
  async function check() {
    fill(checked, el("span", { class: "muted" }, "Calling…"));
    const { seconds, error } = await api
      .checkHost(first)
      .catch((error) => ({ seconds: null, error: String(error.message) }));
    fill(
      checked,
      seconds === null ? el("span", { class: "bad" }, sentence(error ?? "")) : `It answered in ${duration(seconds)}.`,
    );
  }
  const title = el("div", {}, el("h2", {}, first.host), el("p", { class: "muted" }, facts(first.model, first.address)));
  return {
    element: el(
      "article",
      { class: "panel host-card", "aria-label": `${first.model} on ${first.host}` },
      el("header", {}, title, button("Check", check)),
      body,
      checked,
    ),
    /** @param {HostState} host */
    show({ up, slots, busy, queued, seconds_a_call, tokens_a_second, last_fault }) {
      const state = up === null ? "not called yet" : up ? "up" : "down";
      const load = facts(`${number(busy)} of ${count(slots, "slot")}`, queued && `${number(queued)} queued`);
      const speed = facts(
        seconds_a_call && `${duration(seconds_a_call)} a call`,
        tokens_a_second && `${number(Math.round(tokens_a_second))} tokens a second`,
      );
      const fault =
        last_fault &&
        `${duration(Math.max(1, Math.round(last_fault.seconds_ago)))} ago: ${facts(last_fault.message, last_fault.hint)}`;
      refill([state, load, speed, fault], () => [
        field("State", status(state)),
        field("Busy", load),
        field("Speed", speed || "Not known yet"),
        field("Last fault", explanation(fault || "None")),
      ]);
    },
  };
}
