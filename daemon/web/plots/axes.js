/* Builds Chart.js scales from an axis: { title, log, min, max, categories, hidden, isInteger }. */
import { formatNumber } from '../core/format.js';
import { getThemeValue } from '../core/theme.js';

const SUPERSCRIPTS = '⁰¹²³⁴⁵⁶⁷⁸⁹';

function formatTickLabel(value, forceExponent) {
  const text = forceExponent
    ? Number(value.toPrecision(4)).toExponential()
    : formatNumber(value, 6);
  const [mantissa, exponent] = text.replace('+', '').split('e');
  const power = exponent?.replace('-', '⁻').replace(/\d/g, (digit) => SUPERSCRIPTS[digit]);
  return (power ? `${mantissa}×10${power}`.replace(/^1×/, '') : mantissa).replace('-', '−');
}

/* Returns the densest tick pattern within `maxTickCount`; Chart.js would use nine per decade. */
function computeLogTicks(min, max, maxTickCount) {
  const firstDecade = Math.floor(Math.log10(min));
  const decades = Array.from(
    { length: Math.ceil(Math.log10(max)) - firstDecade + 1 },
    (_, i) => firstDecade + i,
  );
  const isInRange = (value) => value >= min * 0.9999 && value <= max * 1.0001;
  const generateTicks = (mantissas, stride = 1) =>
    decades
      .filter((power) => power % stride === 0)
      .flatMap((power) => mantissas.map((mantissa) => Number(`${mantissa}e${power}`)))
      .filter(isInRange);
  const patterns = [[1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9], [1, 2, 5], [1, 3], [1]].map((mantissas) =>
    generateTicks(mantissas),
  );
  const strided = generateTicks([1], Math.ceil(decades.length / maxTickCount));
  const ticks =
    patterns[3].length >= 3 && patterns[3].length <= maxTickCount
      ? patterns[3]
      : (patterns.find((values) => values.length <= maxTickCount) ?? strided);
  return ticks.length > 1 ? ticks : [min, max];
}

function chooseTicks(scale, axis) {
  const tickCapacity = scale.isHorizontal() ? scale.chart.width / 55 : scale.chart.height / 45;
  const maxTickCount = Math.max(3, Math.floor(tickCapacity));
  if (axis.categories) return axis.categories.map((_, i) => i);
  if (axis.log) return computeLogTicks(scale.min, scale.max, maxTickCount);
  return scale.ticks.map((tick) => tick.value);
}

function createTickFormatter(axis) {
  if (axis.categories) return (value) => String(axis.categories[value]).slice(0, 18);
  const needsExponent = (tick) => Math.abs(Math.log10(tick.value)) > 3.5;
  return (value, _, ticks) => formatTickLabel(value, axis.log && ticks.some(needsExponent));
}

export function buildScaleOptions(axis, position) {
  const range = axis.categories ? { min: -0.5, max: axis.categories.length - 0.5 } : axis;
  return {
    type: axis.log ? 'logarithmic' : 'linear',
    position,
    display: !axis.hidden,
    min: range.min,
    max: range.max,
    offset: false,
    title: { display: Boolean(axis.title), text: axis.title, color: getThemeValue('muted') },
    grid: {
      color: getThemeValue('line'),
      borderColor: getThemeValue('strong-line'),
      tickLength: 6,
      offset: false,
    },
    ticks: {
      color: getThemeValue('muted'),
      maxRotation: 0,
      maxTicksLimit: axis.categories ? 24 : 9,
      includeBounds: false,
      precision: axis.isInteger ? 0 : undefined,
      callback: createTickFormatter(axis),
    },
    afterBuildTicks: (scale) => {
      scale.ticks = chooseTicks(scale, axis).map((value) => ({ value }));
    },
  };
}

/* Maps `value` to its position on the axis, from 0 to 1. */
export function getAxisFraction({ min, max, log }, value) {
  return log ? Math.log(value / min) / Math.log(max / min) : (value - min) / (max - min);
}

export function getAxisValue({ min, max, log }, fraction) {
  return log ? min * (max / min) ** fraction : min + (max - min) * fraction;
}

/* Returns the { min, max } of the bin `edges`. */
export const getEdgeRange = (edges) => ({ min: edges[0], max: edges.at(-1) });

export function getBinCentres(edges, log) {
  return edges.slice(1).map((max, i) => getAxisValue({ min: edges[i], max, log }, 0.5));
}
