import { place } from "./address.js";
import * as api from "./api.js";
import { askPage } from "./ask.js";
import { el, keepDoubleClicksOnOneButton, setText } from "./dom.js";
import { number } from "./format.js";
import { historyPage } from "./history.js";
import { hostsPage } from "./hosts.js";
import { reviewPage } from "./review-page.js";
import { rowPage } from "./row.js";
import { servedRunPage } from "./run-page.js";
import { sharedPage } from "./shared.js";
import { tablesPage } from "./tables.js";
import { every, inOrder } from "./timing.js";

const icon = document.querySelector("link[rel=icon]")?.getAttribute("href") ?? "";
const brand = el("span", { class: "brand" }, el("img", { src: icon, alt: "" }), el("span", {}, "Swarm Brain"));
const bar = el("div", {}, brand);
const main = el("main", { tabindex: "-1" });
document.body.append(el("header", { class: "bar" }, bar), main);
keepDoubleClicksOnOneButton();

const record = document.getElementById("record");
if (record) main.append(sharedPage(JSON.parse(record.textContent ?? "")));
else navigate();

function navigate() {
  const badge = el("span", { class: "badge" });
  const links = {
    ask: el("a", { href: "#/" }, "Ask"),
    tables: el("a", { href: "#/tables" }, "Tables"),
    review: el("a", { href: "#/review" }, "Review", badge),
    runs: el("a", { href: "#/runs" }, "Runs"),
    hosts: el("a", { href: "#/hosts" }, "Hosts"),
  };
  bar.append(el("nav", {}, ...Object.values(links)));
  let visit = new AbortController();

  const loadCount = inOrder(
    () => api.checkpoints({ limit: 1 }),
    ({ runs }) => {
      const waiting = runs.reduce((sum, run) => sum + (run.kind === "sample" ? 0 : run.waiting), 0);
      setText(badge, waiting > 0 ? number(waiting) : "");
    },
  );
  // Each page tells of a server that does not answer.
  const count = () => loadCount().catch(() => {});

  /**
   * @param {AbortSignal} left
   * @returns {[HTMLElement, HTMLElement]} The current link, and its page.
   */
  function open(left) {
    const [section, id, , row] = place();
    if (section === "review" || section === "inbox") return [links.review, reviewPage(left, count)];
    if (section === "tables") return [links.tables, tablesPage(left)];
    if (section === "hosts") return [links.hosts, hostsPage(left)];
    if (section !== "runs") return [links.ask, askPage(left)];
    if (row) return [links.runs, rowPage(id, Number(row), left, count)];
    return [links.runs, id ? servedRunPage(id, left, count) : historyPage(left)];
  }

  function route() {
    visit.abort();
    visit = new AbortController();
    const [current, page] = open(visit.signal);
    for (const link of Object.values(links)) link.ariaCurrent = link === current ? "page" : null;
    main.replaceChildren(page);
  }

  addEventListener("hashchange", () => {
    route();
    main.focus();
    scrollTo(0, 0);
  });
  // A file that misses its place would otherwise be opened in place of the page.
  for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
  route();
  count();
  every(3000, new AbortController().signal, count);
}
