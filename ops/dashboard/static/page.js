// Asks for the state every second, and says first of all whether the figures can be trusted.

import { dot, html, show } from "./elements.js";
import { count, duration, stamp } from "./format.js";
import { PANELS, labelled, windowName } from "./panels.js";

const [REFRESH_MS, PATIENCE_MS, QUIET_SECONDS, ENOUGH_TO_CHART] = [1000, 5000, 300, 1000];

const byId = (id) => document.getElementById(id);
const choice = { run: new URLSearchParams(location.search).get("run"), grain: null, chosen: "all" };
let state = { status: { state: "connecting", prefix: "", age: null }, view: null };
let answered = Date.now();

function health(status) {
  if (status.state === "connecting") return [dot("other", "Connecting")];
  if (status.state === "lost") return [dot("bad", "Not live")];
  const workers = status.working ? dot("good", "Workers running") : dot("bad", "No worker running");
  if (status.state === "unfounded") return [dot("good", "Connected"), workers];
  return [dot("good", "Connected"), workers, dot("other", `Lag: ${count(status.lag)} records`)];
}

function* notices({ status, view }) {
  if (status.state === "lost") {
    const age = status.age + (Date.now() - answered) / 1000;
    const old = view ? ` The figures below are ${duration(age)} old.` : "";
    yield ["bad", `Not live: ${status.problem}.${old} This page keeps trying.`];
  } else if (status.state === "unfounded") {
    yield ["warn", `No worker has ever run as ${status.prefix}. Start “fraudgate worker”; this page will follow.`];
  } else if (view) {
    if (!status.working) yield ["bad", "No worker is running, so nothing is being decided."];
    for (const text of doubts(view)) yield ["warn", text];
  }
}

function* doubts({ report, run, later, drift }) {
  if (choice.run !== null && choice.run !== run) yield "The books do not keep the traffic that was asked for.";
  if (!report.transactions) {
    yield report.dead_letters
      ? `Nothing decided yet: all ${count(report.dead_letters)} transactions became dead letters.`
      : "No traffic yet. Publish transactions, or run “fraudgate replay”.";
    return;
  }
  const newest = report.windows.minute.at(-1)?.start;
  if (!run && Date.now() - Date.parse(newest) > QUIET_SECONDS * 1000) {
    yield `No recent traffic: the newest payment is dated ${stamp(newest, 0, 16)}.`;
  }
  if (!labelled(report)) yield "No label has come, so no fraud is known and the observed profit flatters the model.";
  if (later) yield `Transactions dated on a future day, which are in the totals but in no chart: ${count(later)}.`;
  if (drift[0]?.drifted.length) yield `Drifted from training: ${drift[0].drifted.join(", ")}.`;
}

function offer(id, options, value) {
  show(id, options.map(([key, name]) => html("option", { value: key }, name)));
  byId(id).value = value;
}

// The finest grain that shows all of a replay, or enough live traffic to mean something.
function fittingGrain({ run, report, later }) {
  const wanted = Math.min(report.transactions - later, run ? Infinity : ENOUGH_TO_CHART);
  const charted = (grain) => report.windows[grain].reduce((sum, each) => sum + each.transactions, 0);
  return ["minute", "hour"].find((grain) => charted(grain) >= wanted) ?? "day";
}

function renderBooks(view) {
  const grain = (byId("grain").value = choice.grain ?? fittingGrain(view));
  const windows = view.report.windows[grain].map(({ start }) => [start, windowName(start, grain)]).reverse();
  const options = [["all", "All time"], ["charted", "As charted"], ...windows];
  const chosen = options.some(([key]) => key === choice.chosen) ? choice.chosen : "all";
  offer("window", options, chosen);
  for (const [id, panel] of Object.entries(PANELS)) show(id, panel(view, { grain, chosen }, byId(id).clientWidth));
}

function render() {
  const { status, view } = state;
  const lost = status.state === "lost";
  document.title = `${lost ? "Not live · " : ""}${status.prefix} · fraudgate`;
  document.body.classList.toggle("stale", lost);
  byId("prefix").textContent = status.prefix === "fraudgate" ? "" : status.prefix;
  show("status", health(status));
  show("notices", [...notices(state)].map(([tone, text]) => html("p", { class: `notice ${tone}` }, text)));
  byId("run").hidden = !view?.runs.length;
  document.querySelector("main").hidden = !view?.report.transactions;
  if (view) offer("run", view.runs.map((run) => [run, run ? `Run ${run}` : "Live traffic"]), view.run);
  if (view?.report.transactions) renderBooks(view);
}

async function refresh() {
  const { run } = choice;
  // Not a relative address, which fails on a page that was opened with credentials in its own.
  const address = new URL("state", location.origin + location.pathname);
  if (run !== null) address.searchParams.set("run", run);
  try {
    const answer = await (await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
    if (run === choice.run) [state, answered] = [answer, Date.now()];
  } catch {
    state.status = { ...state.status, state: "lost", problem: "the dashboard's server does not answer" };
  }
  render();
}

function choose(change) {
  Object.assign(choice, change);
  render();
}

byId("grain").addEventListener("change", ({ target }) => choose({ grain: target.value, chosen: "charted" }));
byId("window").addEventListener("change", ({ target }) => choose({ chosen: target.value }));
byId("run").addEventListener("change", ({ target }) => {
  Object.assign(choice, { run: target.value, grain: null, chosen: "all" });
  history.replaceState(null, "", `?${new URLSearchParams({ run: choice.run })}`);
  refresh();
});
addEventListener("pointerdown", ({ target }) => target.dataset?.key && choose({ chosen: target.dataset.key }));
addEventListener("resize", render);
document.addEventListener("visibilitychange", refresh); // a hidden tab's timers nearly stop

render();
(async function poll() {
  await refresh().finally(() => setTimeout(poll, REFRESH_MS));
})();
