/* Plot layers. Each is one or more Chart.js datasets whose `colour` is a series index or the name
 * of a theme variable. */

const zipPoints = (xs, ys) => xs.map((x, i) => ({ x, y: ys[i] ?? NaN }));

export function buildLineLayer(label, xs, ys, { colour = 0, width = 1.75, ...options } = {}) {
  return { label, data: zipPoints(xs, ys), colour, borderWidth: width, pointRadius: 0, ...options };
}

export const DASHED = { colour: 'text', width: 1.25, borderDash: [5, 4] };

export function buildAreaLayer(label, xs, ys, style) {
  return buildLineLayer(label, xs, ys, { fill: 'start', fillOpacity: 0.18, ...style });
}

export function buildBandLayer(label, xs, lows, highs, style) {
  const bandStyle = { width: 0, fillOpacity: 0.2, ...style };
  return [
    buildLineLayer(null, xs, lows, bandStyle),
    buildLineLayer(label, xs, highs, { ...bandStyle, fill: '-1' }),
  ];
}

/* The outline of a histogram. */
export function buildStepLayer(label, edges, heights, style) {
  const xs = heights.flatMap((_, i) => [edges[i], edges[i + 1]]);
  return buildAreaLayer(
    label,
    xs,
    heights.flatMap((height) => [height, height]),
    style,
  );
}

/* For a categorical axis. */
export function buildBarLayer(label, heights, style) {
  const indices = heights.map((_, i) => i);
  return buildLineLayer(label, indices, heights, {
    type: 'bar',
    width: 0,
    fillOpacity: 0.7,
    maxBarThickness: 56,
    borderRadius: 2,
    ...style,
  });
}

/* Returns the `key` property of each of `rows`. */
export const pluckValues = (rows, key) => rows.map((row) => row[key]);
