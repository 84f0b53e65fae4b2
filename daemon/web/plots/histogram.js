/* Builds figures from responses of a catalogue's /histogram route. */
import { formatColumnLabel } from '../core/format.js';
import { getEdgeRange } from './axes.js';
import { buildBarLayer, buildStepLayer } from './layers.js';

function buildBinnedAxis({ column, unit, log, edges, categories }) {
  const title = formatColumnLabel({ name: column, unit });
  return categories ? { title, categories } : { title, log, ...getEdgeRange(edges) };
}

export function buildHistogramFigure({ axes: [axis], counts }, logCounts) {
  return {
    description: `Histogram of ${axis.column}`,
    x: buildBinnedAxis(axis),
    y: { title: 'Rows', log: logCounts, min: logCounts ? 0.7 : 0, isInteger: true },
    layers: [
      axis.edges ? buildStepLayer('Rows', axis.edges, counts) : buildBarLayer('Rows', counts),
    ],
  };
}

export function buildDensityFigure({ axes, counts }) {
  const maxCount = Math.max(2, ...counts.map((column) => Math.max(...column)));
  return {
    description: `Density of rows, ${axes[1].column} against ${axes[0].column}`,
    x: buildBinnedAxis(axes[0]),
    y: buildBinnedAxis(axes[1]),
    image: {
      values: counts.map((column) => column.map((value) => value || null)),
      scale: { title: 'Rows per bin', log: true, min: 1, max: maxCount },
      colourMap: 'counts',
    },
  };
}

/* Bins per axis grow as the cube root of `rowCount`, so that most bins are occupied. */
export const getDensityBinCount = (rowCount) =>
  Math.round(Math.min(160, Math.max(24, 4 * Math.cbrt(rowCount))));
