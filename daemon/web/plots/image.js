/* A Chart.js plugin that draws a 2-D array as a heat map with a colour bar. An image has:
 *
 *     values      [column][row], evenly spaced along the x and y axes; null is transparent
 *     scale       the colour bar's axis
 *     colourMap   "counts", "backdrop", "sequential" or "diverging"
 *     points      optional { x, y } arrays, drawn on top */
import { createElement } from '../core/dom.js';
import { getThemeValue } from '../core/theme.js';
import { getAxisFraction, buildScaleOptions } from './axes.js';

const COLOUR_LEVEL_COUNT = 256;
const COLOUR_BAR = { gap: 12, width: 12 };

/* Returns one RGBA pixel per colour level, in ascending order. */
function buildPalette(colourMap) {
  const context = createElement('canvas', { width: COLOUR_LEVEL_COUNT, height: 1 }).getContext(
    '2d',
  );
  context.fillStyle = addColourStops(
    context.createLinearGradient(0, 0, COLOUR_LEVEL_COUNT, 0),
    colourMap,
  );
  context.fillRect(0, 0, COLOUR_LEVEL_COUNT, 1);
  return new Uint32Array(context.getImageData(0, 0, COLOUR_LEVEL_COUNT, 1).data.buffer);
}

function addColourStops(gradient, colourMap) {
  const stops = getThemeValue(`${colourMap}-colours`).split(' ');
  stops.forEach((stop, i) => gradient.addColorStop(i / (stops.length - 1), stop));
  return gradient;
}

function renderImage({ values, scale, colourMap }) {
  const [width, height] = [values.length, values[0].length];
  const levels = buildPalette(colourMap);
  const bitmap = new ImageData(width, height);
  const pixels = new Uint32Array(bitmap.data.buffer);
  values.forEach((column, x) =>
    column.forEach((value, y) => {
      const level = Math.max(
        0,
        Math.min(
          COLOUR_LEVEL_COUNT - 1,
          Math.floor(COLOUR_LEVEL_COUNT * getAxisFraction(scale, value)),
        ),
      );
      pixels[(height - 1 - y) * width + x] = value === null ? 0 : levels[level];
    }),
  );
  const canvas = createElement('canvas', { width, height });
  canvas.getContext('2d').putImageData(bitmap, 0, 0);
  return canvas;
}

function drawPoints({ ctx: context, scales, chartArea: area }, points) {
  const radius = Math.max(0.6, area.width / (points.x.length > 4000 ? 600 : 380));
  context.beginPath();
  context.rect(area.left, area.top, area.width, area.height);
  context.clip();
  context.fillStyle = '#11131acc';
  points.x.forEach((value, i) => {
    context.beginPath();
    context.arc(
      scales.x.getPixelForValue(value),
      scales.y.getPixelForValue(points.y[i]),
      radius,
      0,
      2 * Math.PI,
    );
    context.fill();
  });
}

/* `getImage` returns the image to draw, or undefined. */
export function createImagePlugin(getImage) {
  const beforeDatasetsDraw = (chart) => {
    const image = getImage();
    if (!image) return;
    const { ctx: context, chartArea: area } = chart;
    context.save();
    context.imageSmoothingEnabled = Boolean(image.smooth);
    context.drawImage(renderImage(image), area.left, area.top, area.width, area.height);
    context.fillStyle = addColourStops(
      context.createLinearGradient(0, area.bottom, 0, area.top),
      image.colourMap,
    );
    context.fillRect(area.right + COLOUR_BAR.gap, area.top, COLOUR_BAR.width, area.height);
    if (image.points) drawPoints(chart, image.points);
    context.restore();
  };
  return { id: 'image', beforeDatasetsDraw };
}

export function buildColourBarOptions({ scale }) {
  const options = buildScaleOptions(scale, 'right');
  options.grid = {
    display: false,
    drawBorder: false,
    tickLength: COLOUR_BAR.gap + COLOUR_BAR.width + 2,
  };
  return options;
}

export function getImageValue({ values }, fractionX, fractionY) {
  const column = values[Math.floor(fractionX * values.length)];
  return column?.[Math.floor(fractionY * column.length)];
}
