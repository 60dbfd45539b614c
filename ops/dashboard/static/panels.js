// Each panel, by the id of its place, as a function of the view and of what the viewer has chosen.

import { bars, chart, lines } from "./charts.js";
import { html, note, table } from "./elements.js";
import { brief, count, money, percent, share, span, stamp } from "./format.js";

const GRAINS = {
  minute: { milliseconds: 60e3, label: [11, 16], name: [0, 16] },
  hour: { milliseconds: 3600e3, label: [5, 16], name: [0, 16] },
  day: { milliseconds: 86400e3, label: [5, 10], name: [0, 10] },
};
const [MOST_DAYS, MOST_SHIFTS] = [5, 5];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const saving = (figures) => figures.profit - figures.approve_all_profit;
export const labelled = (figures) => sum(Object.values(figures.confusion));
export const windowName = (start, grain) => stamp(start, ...GRAINS[grain].name);

// The windows with the quiet ones between them, so that an outage shows as a gap.
function timeline(report, grain, tip) {
  const { milliseconds, label } = GRAINS[grain];
  const windows = new Map(report.windows[grain].map((each) => [Date.parse(each.start), each]));
  const slots = [];
  for (let at = Math.min(...windows.keys()); at <= Math.max(...windows.keys()); at += milliseconds) {
    const figures = windows.get(at);
    const text = `${windowName(at, grain)}\n${figures ? tip(figures) : "No traffic"}`;
    slots.push({ figures, key: figures?.start, label: stamp(at, ...label), tip: text });
  }
  return slots;
}

const headline = (title, figure, detail, tone = "") => [
  html("h2", {}, title),
  html("strong", { class: tone }, figure),
  note(detail),
];

function saved({ report }) {
  const title = "Saved over approving everything";
  if (!labelled(report)) return headline(title, "No labels yet", "It takes labels to know what was saved.");
  const figure = `${count(saving(report))} ${report.currency}`;
  const detail = `Profit of ${count(report.profit)} against ${count(report.approve_all_profit)}, on the
    ${count(labelled(report))} labelled of ${count(report.transactions)} transactions.`;
  return headline(title, figure, detail, saving(report) < 0 ? "bad" : "good");
}

const expected = ({ report }) =>
  headline("Expected profit", count(report.expected_profit), "On all transactions, from the probabilities alone.");

const observed = (view) =>
  headline(
    "Observed so far",
    span(view.observed, count),
    "A permit with no label counts as genuine. An alert with none gives the range.",
  );

const mature = (view) =>
  view.mature
    ? headline("Mature", span(view.mature, count), `Days that are final: ${count(view.mature_days)}. ${view.maturity}`)
    : headline("Mature", "Not yet", view.maturity);

function profit({ report }, { grain, chosen }, width) {
  if (!report.windows[grain].some(labelled)) return [note("No transaction in this stretch has a label yet.")];
  const tip = (each) => `Profit ${money(each.profit)}\nApproving everything ${money(each.approve_all_profit)}`;
  const slots = timeline(report, grain, tip);
  const running = (tone, name, figure) => {
    let total = 0;
    const values = slots.map(({ figures }) => (total += figures?.[figure] ?? 0));
    return { tone, values, name: `${name}: ${count(total)}` };
  };
  const series = [running("other", "Approving everything", "approve_all_profit"), running("ours", "Profit", "profit")];
  const title = `Running totals in ${report.currency} over labelled transactions`;
  const drawn = chart({ title, slots, series, marks: lines, width, height: 200, tick: brief, chosen });
  return [...drawn, note(`${title}. Click a window for its confusion matrix.`)];
}

function confusion({ report }, { grain, chosen }) {
  const charted = report.windows[grain];
  const windows = { all: [report], charted }[chosen] ?? charted.filter(({ start }) => start === chosen);
  const cells = ["alert_fraud", "alert_genuine", "permit_fraud", "permit_genuine"];
  const [caught, stopped, missed, passed] = cells.map((name) => sum(windows.map((each) => each.confusion[name])));
  const cell = (tone, number, name) => html("div", { class: tone }, html("strong", {}, count(number)), name);
  const unlabelled = sum(windows.map((each) => each.transactions - each.refunds - labelled(each)));
  const rows = [
    ["Alert", cell("good", caught, "caught"), cell("warn", stopped, "false alerts")],
    ["Permit", cell("bad", missed, "missed"), cell("good", passed, "passed")],
  ];
  return [
    table(["", "Fraud", "Genuine"], rows),
    note(`Precision ${share(caught, caught + stopped)}, recall ${share(caught, caught + missed)}.
      Saved ${money(sum(windows.map(saving)))} ${report.currency}. With no label yet: ${count(unlabelled)}.`),
  ];
}

function rate({ report }, { grain, chosen }, width) {
  const slots = timeline(report, grain, (each) => `${count(each.alerts)} alerts of ${count(each.transactions)}`);
  if (!slots.length) return [note("No traffic in this stretch.")];
  const values = slots.map(({ figures }) => (figures?.transactions ? figures.alerts / figures.transactions : 0));
  const [alerts, all] = ["alerts", "transactions"].map((name) => sum(report.windows[grain].map((each) => each[name])));
  const series = [{ tone: "ours", values, name: `${share(alerts, all)}: ${count(alerts)} of ${count(all)}` }];
  return chart({ title: "Alert rate", slots, series, marks: bars, width, height: 190, tick: percent, chosen });
}

const NO_SUMMARY = "This needs scored traffic, and a model with a summary of its training.";

// Nearly all scores are low, and on an even scale the others would not show.
function scores({ drift: [latest] }, _, width) {
  if (!latest) return [note(NO_SUMMARY)];
  const slots = latest.scores.map(({ low, recent, training }) => ({
    label: percent(low),
    tip: `Scores from ${percent(low)}\nRecent ${percent(recent)}\nTraining ${percent(training)}`,
  }));
  const logs = (name) => latest.scores.map((bin) => Math.max(Math.log10(bin[name]) + 4, 0));
  const series = [
    { tone: "other", name: "Training", values: logs("training") },
    { tone: "ours", name: "Recent", values: logs("recent") },
  ];
  const scale = { ticks: [0, 1, 2, 3, 4], tick: (value) => percent(10 ** (value - 4)) };
  return chart({ title: "Shares of scores, on a log scale", slots, series, marks: bars, width, height: 190, ...scale });
}

function drift({ drift: [latest], drift_limit: limit, drift_rows: needed }) {
  if (!latest) return [note(NO_SUMMARY)];
  if (latest.rows < needed) return [note(`Too few transactions to judge: ${latest.rows} of ${needed}.`)];
  const shifts = Object.entries(latest.features).sort((a, b) => b[1] - a[1]);
  const shown = shifts.slice(0, Math.max(MOST_SHIFTS, latest.drifted.length));
  const rows = [["score", latest.score_shift], ...shown].map(([name, shift]) => [
    name,
    html("meter", { value: shift, max: 2 * limit, high: limit, optimum: 0, "aria-label": name }),
    html("span", { class: latest.drifted.includes(name) ? "bad" : "" }, shift.toFixed(3)),
  ]);
  const verdict = latest.drifted.length ? `${latest.drifted.length} over` : "None over";
  return [table(["Moved most", "", "Shift"], rows), note(`${verdict} ${limit}, in ${latest.model}.`)];
}

function alerts(view) {
  if (view.alerts_problem) return [note(view.alerts_problem)];
  if (!view.alerts.length) return [note("None among the newest records of the alerts topic.")];
  const probability = (value) => (value === null ? "–" : value.toFixed(3));
  const rows = view.alerts.map((alert) => [
    stamp(alert.time, 5, 19),
    alert.transaction_id,
    alert.card_id ?? "–",
    `${money(alert.amount)} ${alert.currency ?? view.report.currency}`,
    probability(alert.probability),
    alert.reason?.replace("_", " ") ?? `over ${probability(alert.threshold)}`,
  ]);
  return [table(["Time", "Transaction", "Card", "Amount", "Score", "Why"], rows)];
}

function models({ report, model }) {
  const rows = Object.entries(report.models).map(([name, own]) => [
    name === model ? `${name} (latest)` : name,
    count(own.transactions),
    share(own.alerts, own.transactions),
    labelled(own) ? money(saving(own)) : "–",
  ]);
  if (model && !(model in report.models)) rows.push([`${model} (latest)`, "0", "–", "–"]);
  return [table(["Model", "Decided", "Alert rate", "Saved"], rows)];
}

function days({ report, observed_by_day: observedByDay }) {
  const rows = report.windows.day.map((day, n) => [
    windowName(day.start, "day"),
    money(day.expected_profit),
    span(observedByDay[n]),
    day.mature ? span(day.mature) : "not yet",
  ]);
  return [
    table(["Day", "Expected", "Observed so far", "Mature"], rows.slice(-MOST_DAYS).reverse()),
    note(`In all: ${count(report.duplicates)} duplicates, ${count(report.dead_letters)} dead letters,
      ${count(report.labels.unmatched)} unmatched labels, ${count(report.corrections)} corrections.`),
  ];
}

export const PANELS = { saved, expected, observed, mature, profit, confusion, rate, scores, drift, alerts, models, days };
