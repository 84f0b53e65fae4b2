/* Formatting of numbers, sizes and times. */

export const MISSING_TEXT = '–';

const isMissing = (value) => (value ?? null) === null || Number.isNaN(value);

/* Formats `value` as, for example, 0.0312 or 1.23e12, which are valid in a query. */
export function formatNumber(value, digits = 3) {
  if (isMissing(value)) return MISSING_TEXT;
  if (typeof value !== 'number') return String(value);
  const size = Math.abs(value);
  if (size >= 10 ** digits && size < 1e5) return String(Math.round(value));
  const rounded = Number(value.toPrecision(digits));
  const isPlain = size === 0 || (size >= 1e-3 && size < (digits > 5 ? 1e6 : 1e5));
  return isPlain ? String(rounded) : rounded.toExponential().replace('+', '');
}

const wrapFormatter =
  (format) =>
  (value, ...options) =>
    isMissing(value) ? MISSING_TEXT : format(value, ...options);

export const formatCount = wrapFormatter((value) => Math.round(value).toLocaleString('en'));

export const formatFixed = wrapFormatter((value, decimals = 3) => value.toFixed(decimals));

export const formatPercent = wrapFormatter(
  (value, decimals = 0) => `${(100 * value).toFixed(decimals)}%`,
);

export const formatBytes = wrapFormatter((value) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${formatNumber(value / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
});

export const formatDuration = wrapFormatter((seconds) => {
  const units = [
    [2 * 86400, 86400, 'days'],
    [7200, 3600, 'h'],
    [120, 60, 'min'],
    [0, 1, 's'],
  ];
  const [, size, unit] = units.find(([threshold]) => Math.max(seconds, 0) >= threshold);
  return `${formatNumber(seconds / size, 2)} ${unit}`;
});

export const formatDate = wrapFormatter((text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }),
);

export const formatQuantity = (value, noun) =>
  `${formatCount(value)} ${noun}${value === 1 ? '' : 's'}`;

/* Joins the truthy `parts` with a middle dot. */
export const joinWithDots = (...parts) => parts.filter(Boolean).join(' · ');

export const capitaliseText = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/* Formats a column as "name [unit]". */
export const formatColumnLabel = ({ name, unit }) => (unit ? `${name} [${unit}]` : name);
