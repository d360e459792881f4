import { askPage } from "./ask.js";
import { el, keepDoubleClicksOnOneButton } from "./dom.js";
import { historyPage } from "./history.js";
import { Inbox } from "./inbox.js";
import { servedRunPage, sharedRunPage } from "./run.js";

const icon = document.querySelector("link[rel=icon]")?.getAttribute("href") ?? "";
const brand = el("span", { class: "brand" }, el("img", { src: icon, alt: "" }), el("span", {}, "Swarm Brain"));
const bar = el("div", {}, brand);
const main = el("main", { tabindex: "-1" });
document.body.append(el("header", { class: "bar" }, bar), main);
keepDoubleClicksOnOneButton();

const record = document.getElementById("record");
if (record) main.append(sharedRunPage(JSON.parse(record.textContent ?? "")));
else navigate();

function navigate() {
  const inbox = new Inbox();
  const links = {
    ask: el("a", { href: "#/" }, "Ask"),
    runs: el("a", { href: "#/runs" }, "Runs"),
    inbox: el("a", { href: "#/inbox" }, "Inbox", inbox.badge),
  };
  bar.append(el("nav", {}, ...Object.values(links)));
  let visit = new AbortController();

  /**
   * @param {AbortSignal} left
   * @returns {[HTMLElement, HTMLElement]} The current link, and its page.
   */
  function open(left) {
    const [, section, id] = location.hash.split("/");
    if (section === "inbox") return [links.inbox, inbox.page()];
    if (section !== "runs") return [links.ask, askPage(left)];
    return [links.runs, id ? servedRunPage(id, left, () => inbox.refresh()) : historyPage(left)];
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
  route();
}
