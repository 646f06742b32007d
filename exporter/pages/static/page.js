// Keeps the page up to date without a reload, and sends what its buttons ask for.
"use strict";

const notice = document.getElementById("notice");
const served = new Map(); // the text of each live part, by its id
const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * SECOND));
let timer;
let refreshes = 0;

function tell(text) {
  notice.textContent = text;
  notice.hidden = !text;
}

// Only the parts that changed are replaced, and the focus returns to where it was.
function adopt(page) {
  for (const part of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(part.id);
    const selected = !getSelection().isCollapsed && old?.contains(getSelection().anchorNode);
    if (!old || selected || served.get(part.id) === part.outerHTML) continue;
    served.set(part.id, part.outerHTML);
    const controls = (root) => [...root.querySelectorAll("a, button")];
    const [focused, place] = [document.activeElement, controls(old).indexOf(document.activeElement)];
    for (const plot of old.querySelectorAll("[data-plot]")) {
      whenInView.unobserve(plot);
      Plotly.purge(plot);
    }
    old.replaceWith(part);
    if (place >= 0) (controls(part).find((each) => each.isEqualNode(focused)) ?? controls(part)[place])?.focus({ preventScroll: true });
    redraw(part);
  }
}

async function refresh(address = location.href) {
  clearTimeout(timer);
  const turn = ++refreshes;
  try {
    const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
    if (turn !== refreshes) return;
    const error = page.getElementById("error");
    tell(error?.textContent ?? "");
    if (error) document.querySelector("[data-again]")?.remove();
    adopt(page);
  } catch {
    tell("The exporter does not answer, so this page may be out of date.");
  }
  plan();
}

function plan() {
  const again = document.querySelector("[data-again]")?.dataset.again;
  const every = document.querySelector("[data-every]")?.dataset.every;
  clearTimeout(timer);
  if (again) timer = setTimeout(() => refresh(again), SECOND / 20);
  else if (every) timer = setTimeout(() => (document.hidden ? plan() : refresh()), every * SECOND);
}

async function send(method, path, body) {
  const reply = await fetch(`api/${path}`, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

// With the moment of the highest score in it, at which `explain` looks first.
function selectedPeriod() {
  const [start, end] = fragment().get("zoom").split("-").map(Number);
  const { times, lines } = document.querySelector("[data-main] [data-plot]").plot;
  const inside = [...times.keys()].filter((at) => times[at] >= start && times[at] <= end && lines.score?.[at] > 1);
  const peak = inside.reduce((best, at) => (lines.score[at] > lines.score[best] ? at : best), inside[0]);
  return { start, end, ...(inside.length && { at: times[peak] }) };
}

async function act(control) {
  const { verdict, undo, explain, copy, withPeriod } = control.dataset;
  const period = withPeriod === undefined ? {} : selectedPeriod();
  if (verdict) {
    let answer = await send("POST", "verdicts", { ...JSON.parse(verdict), ...period });
    while (answer.pending) answer = await pause(0.5).then(() => send("POST", "verdicts", answer.pending.parameters));
    if (withPeriod !== undefined) return void (control.textContent = "Saved as real");
  } else if (undo) {
    await send("DELETE", `verdicts?id=${encodeURIComponent(undo)}`);
  } else if (explain) {
    const { start, at, end } = await send("POST", "explain", { ...JSON.parse(explain), ...period });
    return location.assign(`explain?${new URLSearchParams({ start, at, end })}`);
  } else if (copy) {
    // Over plain HTTP there is no clipboard to write to, and the text is left selected.
    getSelection().selectAllChildren(document.getElementById(copy));
    await navigator.clipboard?.writeText(document.getElementById(copy).textContent);
    return void (control.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C");
  } else {
    return location.assign(`${control.href}&${new URLSearchParams({ start: period.start, end: period.end })}`);
  }
  await refresh(document.querySelector("[data-shown]")?.dataset.shown);
}

document.addEventListener("click", async (event) => {
  const control = event.target.closest("[data-verdict], [data-undo], [data-explain], [data-copy], [data-with-period]");
  if (!control || control.ariaBusy) return;
  event.preventDefault();
  control.ariaBusy = "true";
  await act(control).catch((error) => tell(error.message));
  control.ariaBusy = null;
});

const search = document.querySelector("form[data-instant]");
search?.addEventListener("input", () => {
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(search))}${location.hash}`);
  clearTimeout(timer);
  timer = setTimeout(refresh, SECOND / 8);
});
plan();
