// One chart: a row of slots, with lines or bars over them. It is drawn in pixels, so text keeps its size.

import { dot, html, svg } from "./elements.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [50, 6, 8, 20];
const LABEL_WIDTH = 62;

// Round values that enclose all of these, and zero.
function evenTicks(values) {
  const low = Math.min(0, ...values);
  const high = Math.max(0, ...values) || (low ? 0 : 1);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = unit * [1, 2, 5, 10].find((times) => times * unit >= (high - low) / 5);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

function axes({ slots, width, height, tick }, ticks, x, y) {
  const every = Math.ceil(LABEL_WIDTH / (x(1) - x(0)));
  return [
    ...ticks.flatMap((value) => [
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, tick(value)),
    ]),
    ...slots.flatMap(({ label }, n) =>
      n % every || x(n + 0.5) > width - 20
        ? []
        : svg("text", { x: x(n + 0.5), y: height - 4, "text-anchor": "middle" }, label),
    ),
  ];
}

// Running totals: each value is reached at the end of its slot.
export const lines = (series, x, y) =>
  series.map(({ tone, values }) =>
    svg("polyline", { class: tone, points: [0, ...values].map((value, n) => `${x(n)},${y(value)}`).join(" ") }),
  );

export function bars(series, x, y) {
  const width = Math.min((0.8 * (x(1) - x(0))) / series.length, 40);
  const left = (n, place) => x(n + 0.5) + width * (place - series.length / 2);
  return series.flatMap(({ tone, values }, place) =>
    values.map((value, n) =>
      svg("rect", { class: tone, x: left(n, place), y: y(value), width, height: y(0) - y(value) }),
    ),
  );
}

// A slot has a `label`, a `tip`, and if it can be chosen, a `key`.
export function chart(plan) {
  const { title, slots, series, marks, width, height, chosen } = plan;
  const ticks = plan.ticks ?? evenTicks(series.flatMap(({ values }) => values));
  const x = (n) => LEFT + (n * (width - LEFT - RIGHT)) / slots.length;
  const y = (value) => TOP + ((ticks.at(-1) - value) / (ticks.at(-1) - ticks[0])) * (height - TOP - BOTTOM);
  const targets = slots.map(({ key, tip }, n) => {
    const box = { x: x(n), y: TOP, width: x(1) - x(0), height: height - TOP - BOTTOM };
    const state = { class: key && key === chosen ? "slot chosen" : "slot", "data-key": key ?? "" };
    return svg("rect", { ...box, ...state }, svg("title", {}, tip));
  });
  const frame = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title };
  const drawing = svg("svg", frame, ...axes(plan, ticks, x, y), ...marks(series, x, y), ...targets);
  return [drawing, html("ul", {}, ...series.map(({ tone, name }) => dot(tone, name)))];
}
