"use strict";
// What is filtered, sorted and open lives in the address, so a reload, Back or a link keeps it.
let view = new URLSearchParams();
const $ = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const findings = all("#findings > tbody");
const ops = all("#map tbody tr");
const controls = all(".tools input, .tools select");
const FILTERS = ["target", "project", "verdict", "status"];
const RELOAD_SECONDS = 30;
const IDLE_SECONDS = 10; // that the reader must have been, for a reload
let groups = new Map(); // from a heading to its findings
let lastTyped = null; // a run of keys in one field is one step of the history

function change(key, value, isTyped = false) {
  if (value) view.set(key, value);
  else view.delete(key);
  const goesOn = isTyped && lastTyped === key;
  if (!goesOn) keepPlace();
  history[goesOn ? "replaceState" : "pushState"](null, "", `#${view}`);
  lastTyped = isTyped ? key : null;
  if (key === "op" || key === "square") return filterOps();
  if (key === "sort" || key === "group") sortFindings();
  filterFindings();
}

const opened = () => new Set(view.get("open")?.split("."));

function filterFindings() {
  // A word matches where a word or a part of a name starts, so "exp" passes over "regexp".
  const words = (view.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const escaped = words.map((word) => word.replace(/\W/g, "\\$&"));
  const patterns = escaped.map((word) => new RegExp(`(?<![a-z](?=[a-z]))${word}`));
  const open = opened();
  for (const row of findings) {
    const data = row.dataset;
    row.hidden =
      FILTERS.some((key) => view.has(key) && view.get(key) !== data[key]) ||
      !patterns.every((pattern) => pattern.test(data.searched)) ||
      (view.has("finite") && "nonfinite" in data) ||
      ("aside" in data && !view.has("all") && !view.has("status") && !open.has(data.id));
    row.classList.toggle("open", open.has(data.id));
    row.querySelector("button").setAttribute("aria-expanded", open.has(data.id));
  }
  for (const [heading, rows] of groups) {
    const count = rows.filter((row) => !row.hidden).length;
    heading.hidden = !count;
    heading.rows[0].cells[0].textContent = `${rows[0].dataset.blame || "No function named"} (${count})`;
  }
  const shown = findings.filter((row) => !row.hidden).length;
  $("count").textContent = `${shown} of ${findings.length}`;
  $("none").hidden = shown > 0;
}

// Each group stands where its first row would, and those with no blame come last.
function groupsOf(rows) {
  const names = new Set([...rows.map((row) => row.dataset.blame).filter(Boolean), ""]);
  const made = new Map();
  for (const name of names) {
    const heading = document.createElement("tbody");
    heading.className = "blame";
    heading.insertRow().insertCell().colSpan = $("findings").tHead.rows[0].cells.length;
    const members = rows.filter((row) => row.dataset.blame === name);
    if (members.length) made.set(heading, members);
  }
  return made;
}

function sortFindings() {
  const sort = view.get("sort") ?? "";
  const key = sort.replace("-", "");
  const sign = sort.startsWith("-") ? -1 : 1;
  const compare = new Intl.Collator("en", { numeric: key !== "id" }).compare;
  const value = (row) => row.dataset[key] ?? "";
  const sorted = [...findings].sort((a, b) => sign * compare(value(a), value(b)));
  for (const heading of groups.keys()) heading.remove();
  groups = view.has("group") ? groupsOf(sorted) : new Map();
  $("findings").append(...(groups.size ? [...groups].flat(2) : sorted));
  for (const head of all("#findings th")) {
    const order = sign > 0 ? "ascending" : "descending";
    head.setAttribute("aria-sort", head.dataset.key === key ? order : "none");
  }
}

function filterOps() {
  const word = (view.get("op") ?? "").trim().toLowerCase();
  const state = view.get("square");
  for (const row of ops) {
    const has = (selector) => row.querySelector(selector) !== null;
    const fits = !state || (state === "untried" ? !has("td[class]") : has(`.${CSS.escape(state)}`));
    row.hidden = !fits || !row.cells[0].textContent.toLowerCase().includes(word);
  }
  $("op-count").textContent = `${ops.filter((row) => !row.hidden).length} of ${ops.length} ops`;
}

// The reader's place. Rows come and go between two loads, so it is told by what is in sight.
const places = () => all("[data-place]").filter((each) => !each.hidden);
const panes = (place) => all("pre, figure, .map, .wide, details", place);

function keepPlace() {
  const inSight = places().filter((each) => each.getBoundingClientRect().bottom > 0);
  const leaves = inSight.filter((each) => !each.querySelector("[data-place]"));
  const anchor = scrollY > 0 ? leaves[0] : undefined;
  const focused = document.activeElement;
  const inner = places().filter((each) => each.matches(".open, section:not(:has(.open))"));
  const state = (pane) => [pane.scrollLeft, pane.scrollTop, pane.open];
  history.replaceState(
    {
      anchor: anchor?.dataset.place,
      offset: anchor?.getBoundingClientRect().top,
      top: scrollY,
      panes: Object.fromEntries(inner.map((each) => [each.dataset.place, panes(each).map(state)])),
      focus: controls.includes(focused) && [focused.id, focused.selectionStart, focused.selectionEnd],
    },
    "",
  );
}

function restorePlace(kept) {
  for (const place of places()) {
    (kept.panes[place.dataset.place] ?? []).forEach(([left, top, open], at) => {
      const pane = panes(place)[at];
      if (pane && open) pane.open = true;
      pane?.scrollTo(left, top);
    });
  }
  const anchor = places().find((each) => each.dataset.place === kept.anchor);
  scrollTo(0, anchor ? scrollY + anchor.getBoundingClientRect().top - kept.offset : kept.top);
  if (kept.focus) {
    const [id, start, end] = kept.focus;
    $(id).focus({ preventScroll: true });
    if ($(id).type === "search") $(id).setSelectionRange(start, end);
  }
}

function showAddress() {
  const hash = location.hash.slice(1);
  view = new URLSearchParams(/^[0-9a-f]+$/.test(hash) ? { open: hash } : hash);
  lastTyped = null;
  for (const control of controls) {
    if (control.type === "checkbox") control.checked = view.has(control.id);
    else control.value = view.get(control.id) ?? "";
  }
  sortFindings();
  filterFindings();
  filterOps();
  const last = [...opened()].pop();
  if (history.state) restorePlace(history.state);
  else findings.find((row) => row.dataset.id === last)?.scrollIntoView();
}

for (const control of controls) {
  const value = () => (control.type === "checkbox" ? control.checked && "1" : control.value);
  const isTyped = control.type === "search";
  control.addEventListener(isTyped ? "input" : "change", () => change(control.id, value(), isTyped));
}

for (const head of all("#findings th")) {
  const key = head.dataset.key;
  const [first, second] = key === "hits" ? [`-${key}`, key] : [key, `-${key}`];
  head.addEventListener("click", () => change("sort", view.get("sort") === first ? second : first));
}

for (const row of findings) {
  row.rows[0].addEventListener("click", () => {
    const open = opened();
    if (!open.delete(row.dataset.id)) open.add(row.dataset.id);
    change("open", [...open].join("."));
  });
}

const textOf = (link) =>
  new TextDecoder().decode(Uint8Array.from(atob(link.href.split(",")[1]), (each) => each.charCodeAt(0)));

// In its campaign's folder, the page has the repros with their paths left in.
for (const link of all(".files a").filter((each) => window.exactFiles?.[each.dataset.path])) {
  link.href = window.exactFiles[link.dataset.path];
  const source = link.closest(".source");
  source.querySelector(".public")?.remove();
  if (link.matches(".main")) source.querySelector(".script").textContent = textOf(link);
}

for (const button of all(".copy")) {
  button.addEventListener("click", () => {
    // A page that is served without TLS has no navigator.clipboard.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", textOf(button.parentNode.querySelector(".main")));
      event.preventDefault();
      button.textContent = "Copied";
    };
    document.addEventListener("copy", fill, { once: true });
    document.execCommand("copy");
  });
}

$("to-map").addEventListener("click", () => $("map").closest("section").scrollIntoView());

const page = document.documentElement.dataset;
if ("heard" in page) {
  const seconds = () => Date.now() / 1000;
  const loaded = seconds();
  let touched = 0;
  for (const name of ["keydown", "pointerdown", "pointermove", "wheel", "touchmove"]) {
    addEventListener(name, () => (touched = seconds()), { passive: true });
  }
  const tell = () => {
    const isRunning = seconds() - page.heard < page.silence;
    $("running").hidden = !isRunning;
    $("stopped").hidden = isRunning;
  };
  tell();
  // Also when it has stopped, since the same --out may be run again.
  setInterval(() => {
    tell();
    if (seconds() - loaded > RELOAD_SECONDS && seconds() - touched > IDLE_SECONDS) location.reload();
  }, 1000);
}

history.scrollRestoration = "manual";
addEventListener("popstate", showAddress);
addEventListener("beforeunload", keepPlace);
showAddress();
