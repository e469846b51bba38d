/** Small charts, as SVG. */
import { type Html, html } from "../../formats/tables/markup.ts";

type Point = readonly [x: number, y: number];

const [width, height, left, bottom, top, right] = [340, 170, 50, 20, 8, 22];

/** The least of 1, 2 and 5 times a power of ten that cuts the span into at most so many parts. */
function findStep(span: number, parts: number): number {
  const least = (span || 1) / parts;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function createAxis(values: readonly number[], from: number, to: number) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((one, other) => pick(one, other)));
  const step = findStep(most - least > 1e-9 * most ? most - least : most, 5);
  const first = Math.floor(least / step + 1e-9);
  const count = Math.max(1, Math.ceil(most / step - 1e-9) - first);
  const place = (value: number): number => from + ((to - from) * (value / step - first)) / count;
  const ticks = Array.from({ length: count + 1 }, (_, at) => Number(((first + at) * step).toPrecision(10)));
  return {
    place,
    ticks: ticks.map((value) => ({
      at: place(value),
      label: value.toLocaleString("en", { maximumSignificantDigits: 6 }),
    })),
  };
}

function frame(caption: Html, extent: readonly Point[], draw: (place: (point: Point) => Point) => Html[]): Html {
  const x = createAxis(
    extent.map(([x]) => x),
    left,
    width - right,
  );
  const y = createAxis(
    extent.map(([, y]) => y),
    height - bottom,
    top,
  );
  return html`<figure><figcaption>${caption}</figcaption><svg viewBox="0 0 ${width} ${height}" role="img">
${y.ticks.map(({ at, label }) => html`<line x1="${left}" x2="${width - right}" y1="${at}" y2="${at}"/><text x="${left - 5}" y="${at + 4}" text-anchor="end">${label}</text>`)}
${x.ticks.map(({ at, label }) => html`<text x="${at}" y="${height - 5}" text-anchor="middle">${label}</text>`)}
${draw((point) => [x.place(point[0]), y.place(point[1])])}</svg></figure>`;
}

/** Means of neighbours, so that a long run's curve is both readable and small. */
function smooth(points: readonly Point[], most = 80): Point[] {
  const groups = Map.groupBy(points, (_, at) => Math.floor(at / Math.ceil(points.length / most))).values();
  const mean = (group: Point[], axis: 0 | 1): number =>
    group.reduce((sum, point) => sum + point[axis], 0) / group.length;
  return Array.from(groups, (group) => [mean(group, 0), mean(group, 1)]);
}

/** One or two named series, by step. */
export function drawCurves(title: string, series: Readonly<Record<string, readonly Point[]>>): Html {
  const lines = Object.entries(series).map(([name, points], at) => ({
    name,
    points: smooth(points),
    colour: ["one", "two"][at],
  }));
  const extent = lines.flatMap(({ points }) => points);
  if (extent.length === 0) return html``;
  const legend = lines.length > 1 && lines.map(({ name, colour }) => html` <b class="${colour}">● ${name}</b>`);
  return frame(html`${title}, by step${legend}`, extent, (place) =>
    lines.map(({ points, colour }) => {
      const placed = points.map(place);
      const dots = placed.length <= 20 && placed.map(([x, y]) => html`<circle cx="${x}" cy="${y}" r="2.5"/>`);
      return html`<g class="${colour}"><polyline points="${placed.map(([x, y]) => html`${x},${y} `)}"/>${dots}</g>`;
    }),
  );
}

/** `counts` is sorted by value. The top hundredth would stretch the axis, so it joins the last bar. */
export function drawHistogram(title: string, counts: readonly { value: number; rows: number }[]): Html {
  let remaining = counts.reduce((sum, { rows }) => sum + rows, 0) * 0.99;
  const last = counts.find(({ rows }) => {
    remaining -= rows;
    return remaining <= 0;
  });
  if (!last) return html``;
  const isWhole = counts.every(({ value }) => Number.isInteger(value));
  const step = Math.max(findStep(last.value, 40), isWhole && last.value > 1 ? 1 : 0);
  // A share of 1 belongs to the bar that ends there.
  const highest = last.value === 1 ? 0.999 : last.value;
  const bars = new Map<number, number>();
  for (const { value, rows } of counts) {
    const start = step * Math.floor(Math.min(value, highest) / step + 1e-9);
    bars.set(start, (bars.get(start) ?? 0) + rows);
  }
  return frame(html`${title}`, [[0, 0], ...[...bars].map(([start, rows]): Point => [start + step, rows])], (place) =>
    [...bars].map(([start, rows]) => {
      const [[x, y], [end, floor]] = [place([start, rows]), place([start + step, 0])];
      return html`<rect class="bar one" x="${x}" y="${y}" width="${Math.max(end - x - 1, 1)}" height="${floor - y}"/>`;
    }),
  );
}
