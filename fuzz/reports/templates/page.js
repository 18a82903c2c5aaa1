"use strict";
// What is filtered, sorted and open lives in the address, so a reload or a link keeps it.
const view = new URLSearchParams(location.hash.slice(1));
const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const findings = all("#findings > tbody");
const texts = new Map(findings.map((row) => [row, row.textContent.toLowerCase()]));
const ops = all("#map tbody tr");
const FILTERS = ["target", "project", "verdict", "status"];
const RELOAD_SECONDS = 30;
const STALE_SECONDS = 600; // a killed campaign cannot say that it has ended
let groups = new Map(); // from a heading to its findings

function change(key, value) {
  if (value) view.set(key, value);
  else view.delete(key);
  history.replaceState(null, "", `#${view}`);
  if (key === "op" || key === "square") return filterOps();
  if (key === "sort" || key === "group") sortFindings();
  filterFindings();
}

const opened = () => new Set(view.get("open")?.split("."));

function filterFindings() {
  const words = (view.get("search") ?? "").toLowerCase().split(/\s+/);
  const open = opened();
  for (const row of findings) {
    const data = row.dataset;
    row.hidden =
      FILTERS.some((key) => view.has(key) && view.get(key) !== data[key]) ||
      !words.every((word) => texts.get(row).includes(word)) ||
      (view.has("finite") && "nonfinite" in data) ||
      ("aside" in data && !view.has("all") && !view.has("status"));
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
    const lacksState = state && !row.getElementsByClassName(state).length;
    row.hidden = lacksState || !row.cells[0].textContent.toLowerCase().includes(word);
  }
  $("op-count").textContent = `${ops.filter((row) => !row.hidden).length} of ${ops.length} ops`;
}

for (const control of all(".tools input, .tools select")) {
  const isBox = control.type === "checkbox";
  if (isBox) control.checked = view.has(control.id);
  else control.value = view.get(control.id) ?? "";
  control.addEventListener("input", () =>
    change(control.id, isBox ? control.checked && "1" : control.value),
  );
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

for (const button of all(".copy")) {
  button.addEventListener("click", async () => {
    const script = button.nextElementSibling;
    try {
      await navigator.clipboard.writeText(script.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(script); // a page served without TLS has no clipboard
    }
  });
}

$("to-map").addEventListener("click", () => $("map").closest("section").scrollIntoView());

const page = document.documentElement.dataset;
if ("live" in page && Date.now() / 1000 - page.written > STALE_SECONDS) {
  $("running").textContent = "last heard of";
} else if ("live" in page) {
  const isBusy = () => document.activeElement.type === "search" || String(getSelection());
  setInterval(() => isBusy() || location.reload(), RELOAD_SECONDS * 1000);
}

sortFindings();
filterFindings();
filterOps();
