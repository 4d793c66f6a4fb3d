"use strict";

const REFRESH_MILLISECONDS = 3000;
const PATIENCE_MILLISECONDS = 10000;
const FIRST_ROWS = 25;
const FOCUSABLE = "a[href], button, summary";

const root = document.body.dataset.root;
const served = new Map();
let lastAnswer = new Date();
let latestRequest = 0;

function filterColumns(card) {
  const words = card.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = card.querySelector("tbody").rows;
  const limit = "expanded" in card.dataset ? Infinity : FIRST_ROWS;
  let matches = 0;
  for (const row of rows) {
    const name = row.querySelector(".name").textContent.toLowerCase();
    row.hidden = !words.every((word) => name.includes(word)) || ++matches > limit;
  }
  const shown = Math.min(matches, limit);
  const note = shown === rows.length ? "" : shown ? `${shown} of ${rows.length.toLocaleString("en")}` : "No column matches.";
  const status = card.querySelector("[role=status]");
  if (status.textContent !== note) status.textContent = note;
  card.querySelector(".more button").hidden = matches <= limit;
}

function prepare() {
  document.querySelectorAll(".columns").forEach(filterColumns);
  for (const origin of document.querySelectorAll(".origin")) {
    origin.textContent = address(root);
  }
}

// Leaves out any password in the page's own address, which fetch would refuse.
function address(relative) {
  return new URL(relative, location.origin + location.pathname).href;
}

function tell(id, message) {
  const notice = document.getElementById(id);
  notice.hidden = !message;
  if (notice.textContent !== message) notice.textContent = message;
}

function identity(element) {
  return element.id || element.dataset.key || element.getAttribute("href") || element.textContent;
}

function replace(part, html) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const alike = () => [...part.querySelectorAll(FOCUSABLE)].filter((each) => identity(each) === identity(focused));
  const position = focused && alike().indexOf(focused);
  const opened = [...part.querySelectorAll("details[open] > summary")].map(identity);
  part.innerHTML = html;
  for (const summary of part.querySelectorAll("summary")) {
    summary.parentElement.open = opened.includes(identity(summary));
  }
  prepare();
  if (focused) {
    // Accept gives way to undo, and the focus goes with it.
    const heir = alike()[position] ?? (focused.dataset.method ? part.querySelector("[data-method]") : null);
    heir?.focus({ preventScroll: true });
  }
}

function liveParts(page) {
  return new Map([...page.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
}

function show(page) {
  const parts = liveParts(page);
  if ([...parts.keys()].join() !== [...served.keys()].join()) {
    served.clear();
    parts.forEach((html, id) => served.set(id, html));
    replace(document.querySelector("main"), page.querySelector("main").innerHTML);
  }
  const selection = getSelection();
  for (const [id, html] of parts) {
    const part = document.getElementById(id);
    const beingCopied = !selection.isCollapsed && selection.containsNode(part, true);
    if (html !== served.get(id) && !beingCopied) {
      served.set(id, html);
      replace(part, html);
    }
  }
}

async function refresh() {
  const request = ++latestRequest;
  let trouble = "";
  try {
    const response = await fetch(address(location.search), { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (request !== latestRequest) return;
    if (page.querySelector("[data-live]")) {
      show(page);
      lastAnswer = new Date();
    } else {
      trouble = `The daemon answers with status ${response.status}.`;
    }
  } catch {
    trouble = "The daemon cannot be reached.";
  }
  tell("unreachable", trouble && `${trouble} This is what it showed at ${lastAnswer.toLocaleTimeString()}. Still trying.`);
  document.body.classList.toggle("stale", Boolean(trouble));
  document.getElementById("pulse").textContent = trouble ? "Offline" : "Live";
}

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
}

async function accept(button) {
  if (button.ariaBusy === "true") return;
  const { method, monitor, columns } = button.dataset;
  button.ariaBusy = "true";
  try {
    const response = await fetch(address(`${root}api/v1/monitors/${encodeURIComponent(monitor)}/accept`), {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ columns: JSON.parse(columns) }),
    });
    tell("refusal", response.ok ? "" : `Not done: ${(await response.json()).error}`);
  } catch {
    tell("refusal", "The daemon did not answer. The events show whether it was done.");
  }
  getSelection().removeAllRanges();
  await refresh();
  button.ariaBusy = null;
}

document.addEventListener("input", (event) => filterColumns(event.target.closest(".columns")));

document.addEventListener("click", ({ target, detail }) => {
  // The second half of a double click would land on the undo that the first half brought.
  if (target.matches("[data-method]") && detail < 2) accept(target);
  if (target.matches(".columns .more button")) {
    const card = target.closest(".columns");
    card.dataset.expanded = "";
    filterColumns(card);
    card.querySelector(`tbody tr:nth-child(${FIRST_ROWS + 1}) a`)?.focus({ preventScroll: true });
  }
});

document.addEventListener("keydown", (event) => {
  const search = [...document.querySelectorAll("input")].find((input) => input.offsetParent);
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Enter" && event.target === search) {
    search.closest(".columns").querySelector("tbody tr:not([hidden]) a")?.click();
  }
});

// Going back restores the search text only after the script has run.
addEventListener("pageshow", prepare);

if (root) {
  liveParts(document).forEach((html, id) => served.set(id, html));
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
}
prepare();
