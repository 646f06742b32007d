// Draws each [data-plot], and writes times in the chosen zone. Plotly reads markup in texts, so it gets none of the users'.
"use strict";

const SECOND = 1000;
const COLUMNS = 1200;
const zone = document.getElementById("zone");
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// The zone and the zoom stand after the # of the address.
const fragment = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
function remember(name, value) {
  const state = fragment();
  if (value) state.set(name, value);
  else state.delete(name);
  history.replaceState(null, "", location.href.split("#")[0] + (state.size ? `#${state}` : ""));
}

// Plotly knows no zones, so it is given times as they are to be read.
const offsetAt = (time) => (zone.value === "local" ? -60 * new Date(time * SECOND).getTimezoneOffset() : 0);
const onAxis = (time) => new Date((time + offsetAt(time)) * SECOND).toISOString().slice(0, 23).replace("T", " ");
function fromAxis(text) {
  const shifted = Date.parse(`${text.replace(" ", "T")}Z`) / SECOND;
  return Math.round(shifted - offsetAt(shifted - offsetAt(shifted)));
}

function writeTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    element.textContent = onAxis(Number(element.dataset.at)).slice(0, 19).replace(/:00$/, "");
  }
}

// Each run of steps with a band is one closed shape. A band that is open to one side reaches the plot's edge.
function band(x, { lower = [], upper = [] }, [bottom, top]) {
  const shape = { x: [], y: [] };
  let run = [];
  for (let at = 0; at <= x.length; at++) {
    if ((lower[at] ?? upper[at] ?? null) !== null) run.push(at);
    else if (run.length) {
      const back = run.toReversed();
      shape.x.push(run.map((at) => x[at]), back.map((at) => x[at]), [null]);
      shape.y.push(run.map((at) => upper[at] ?? top), back.map((at) => lower[at] ?? bottom), [null]);
      run = [];
    }
  }
  const look = { fill: "toself", fillcolor: colour("band"), mode: "none", hoverinfo: "skip" };
  return { x: shape.x.flat(), y: shape.y.flat(), ...look };
}

// All of the values in view, and as much of the band as does not squash them.
function height(plot, [start, end]) {
  const extent = (...names) => {
    let [low, high] = [Infinity, -Infinity];
    for (const name of names) {
      const later = plot.horizons?.[name] ?? 0;
      plot.lines[name]?.forEach((value, at) => {
        if (value === null || plot.times[at] + later < start || plot.times[at] + later > end) return;
        [low, high] = [Math.min(low, value), Math.max(high, value)];
      });
    }
    return [low, high];
  };
  let [low, high] = extent("value", "expected", ...Object.keys(plot.horizons ?? {}));
  if (low > high) [low, high] = [0, 1];
  const [least, most] = extent("lower", "upper");
  const spread = high - low;
  [low, high] = [Math.min(low, Math.max(least, low - spread)), Math.max(high, Math.min(most, high + spread))];
  const margin = (high - low) / 16 || Math.abs(high) / 16 || 1;
  return { values: [low - margin, high + margin], scores: [0, 1.1 * Math.max(extent("score")[1], 1.5)] };
}

// The steps in view. Of many, each column keeps its lowest and highest value and its highest score.
function inView(plot, [start, end], ahead) {
  const { times, lines } = plot;
  const inside = [...times.keys()].filter((at) => (times[at + 1] ?? end) >= start - ahead && (times[at - 1] ?? start) <= end);
  const width = Math.ceil(inside.length / COLUMNS);
  const best = (column, line, sign) =>
    column.reduce((kept, at) => (line[at] !== null && (line[kept] === null || sign * line[at] > sign * line[kept]) ? at : kept));
  const kept = [];
  for (let first = 0; first < inside.length; first += width) {
    const column = inside.slice(first, first + width);
    const picks = [best(column, lines.value, 1), best(column, lines.value, -1), best(column, lines.score ?? lines.value, 1)];
    kept.push(...new Set(picks.sort((a, b) => a - b)));
  }
  const thin = (line) => kept.map((at) => line[at]);
  return { ...plot, times: thin(times), lines: Object.fromEntries(Object.entries(lines).map(([name, line]) => [name, thin(line)])) };
}

function traces(plot, toAxis, range) {
  const x = plot.times.map(toAxis);
  const line = (name, tone, more = {}) => ({
    x,
    y: plot.lines[name],
    name: plot.names?.[name] ?? name,
    mode: "lines",
    line: { color: colour(tone), width: 1.3 },
    yhoverformat: ",.15~g",
    ...more,
  });
  const { value } = plot.lines;
  const alone = value.map((each, at) => (value[at - 1] ?? value[at + 1] ?? null) === null && each !== null);
  const dots = { x: x.filter((_, at) => alone[at]), y: value.filter((_, at) => alone[at]) };
  return [
    band(x, plot.lines, range),
    ...["upper", "lower"].map((name) => line(name, "band", { line: { width: 0 } })),
    ...Object.entries(plot.horizons ?? {}).map(([name, seconds]) =>
      line(name, "forecast", { x: plot.times.map((time) => toAxis(time + seconds)), name: `forecast, ${name} ahead` }),
    ),
    line("expected", "reference"),
    line("value", "line"),
    { ...dots, mode: "markers", marker: { color: colour("line"), size: 4 }, hoverinfo: "skip" },
    line("score", "quiet", { yaxis: "y2" }),
  ].filter((trace) => trace.y?.length);
}

const group = (element) => element.closest("[data-axis]") ?? element;
const isMain = (element) => group(element).hasAttribute("data-main");
const zoomOf = (element) => (isMain(element) ? fragment().get("zoom")?.split("-").map(Number) : group(element).zoom);

async function draw(element) {
  const plot = (element.plot ??= JSON.parse(element.dataset.plot));
  const toAxis = plot.step ? onAxis : (count) => count;
  const ahead = Math.max(0, ...Object.values(plot.horizons ?? {}));
  const shared = group(element).dataset.axis;
  const whole = shared ? shared.split(",").map(Number) : [plot.times[0], plot.times.at(-1) + ahead];
  const period = zoomOf(element) ?? whole;
  const { values, scores } = height(plot, period);
  // A span of one step stays visible in a plot of weeks.
  const margin = Math.max(plot.step / 2, (period[1] - period[0]) / 1000);
  const shapes = (plot.spans ?? []).map(([start, end, kind]) => {
    const [x0, x1] = kind === "change" ? [start, end].map(toAxis) : [start - margin, end + margin].map(toAxis);
    const line = { width: kind === "change" ? 1.5 : 0, color: colour(kind), dash: "dot" };
    return { type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, fillcolor: colour(kind), line, layer: "below" };
  });
  const axis = { gridcolor: colour("rule"), zeroline: false, fixedrange: true };
  const scored = "score" in plot.lines;
  const threshold = { type: "line", xref: "paper", x0: 0, x1: 1, yref: "y2", y0: 1, y1: 1 };
  if (scored) shapes.push({ ...threshold, line: { color: colour("bad"), width: 1, dash: "dot" } });
  const layout = {
    margin: { l: 52, r: 8, t: 6, b: 32 },
    font: { size: 11, color: colour("quiet"), family: "system-ui, sans-serif" },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("card"), font: { color: colour("text") }, namelength: -1 },
    xaxis: { ...axis, tickangle: 0, range: period.map(toAxis), fixedrange: !plot.step, anchor: scored ? "y2" : "y" },
    yaxis: { ...axis, range: values, domain: [scored ? 0.27 : 0, 1], exponentformat: "SI", automargin: true },
    yaxis2: { ...axis, range: scores, domain: [0, 0.22], title: { text: "score" }, nticks: 3 },
    shapes,
  };
  if (plot.step) Object.assign(layout.xaxis, { type: "date", hoverformat: `%Y-%m-%d %H:%M:%S ${zone.value === "utc" ? "UTC" : "local"}` });
  const first = !element.on;
  const options = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
  await Plotly.react(element, traces(inView(plot, period, ahead), toAxis, values), layout, options);
  if (!first) return;
  element.on("plotly_doubleclick", () => zoom(element, null));
  element.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change) zoom(element, [0, 1].map((end) => fromAxis(change[`xaxis.range[${end}]`])));
  });
}

function zoom(element, period) {
  group(element).zoom = period;
  if (isMain(element)) remember("zoom", period?.join("-"));
  redraw(group(element).parentElement);
}

function redraw(root) {
  writeTimes(root);
  for (const element of root.querySelectorAll("[data-plot]")) {
    if (element.plot) draw(element);
    else whenInView.observe(element);
  }
  for (const bar of root.querySelectorAll("[data-selection]")) bar.hidden = !fragment().has("zoom");
}

// A report has dozens of plots, and each takes a moment.
const whenInView = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      whenInView.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "600px" },
);

zone.value = (fragment().get("zone") ?? localStorage.getItem("zone")) === "local" ? "local" : "utc";
zone.addEventListener("change", () => {
  localStorage.setItem("zone", zone.value);
  remember("zone", zone.value);
  redraw(document);
});
addEventListener("beforeprint", () => document.querySelectorAll("[data-plot]").forEach(draw));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw(document));
redraw(document);
