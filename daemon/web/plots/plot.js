/* The custom element that draws with Chart.js. It owns a chart only while it is connected.
 *
 * A figure has:
 *
 *     description   the accessible label
 *     x, y          axes (axes.js)
 *     layers        optional, from layers.js; falsy entries are omitted
 *     image         optional (image.js)
 *     warmupEnd     optional: smaller x values are shaded and labelled as warm-up
 *     legend        whether to show the legend
 *     aspect        optional height / width of the plot area */
import { createElement, setChildren } from '../core/dom.js';
import { formatNumber } from '../core/format.js';
import { getThemeValue } from '../core/theme.js';
import { buildScaleOptions } from './axes.js';
import { buildColourBarOptions, createImagePlugin, getImageValue } from './image.js';
import { createLegendEntries } from './legend.js';

const { Chart } = window;
const SERIES_COLOUR_COUNT = 6;

/* In pixels. Fixed margins let the style sheet give the plot area an exact aspect ratio. */
const MARGINS = { x: 48, y: 60, colour: 84, top: 10 };

function addAlpha(hex, opacity) {
  const alpha = Math.round(255 * opacity).toString(16);
  return hex + alpha.padStart(2, '0');
}

function buildDataset({ colour, opacity = 1, fillOpacity = opacity, ...layer }, { y }) {
  const hex = getThemeValue(
    Number.isInteger(colour) ? `series-${colour % SERIES_COLOUR_COUNT}` : colour,
  );
  // On a log axis, zero becomes a gap in a line, and a value below y.min in an area or band.
  const floor = 'fill' in layer || layer.borderWidth === 0 ? y.min / 10 : NaN;
  const data = y.log
    ? layer.data.map((point) => (point.y <= 0 ? { ...point, y: floor } : point))
    : layer.data;
  const colours = {
    borderColor: addAlpha(hex, opacity),
    backgroundColor: addAlpha(hex, fillOpacity),
  };
  return { ...layer, ...colours, data, clip: layer.pointRadius ? 5 : 0 };
}

function buildScales({ x, y, image, aspect }) {
  const scales = { x: buildScaleOptions(x, 'bottom'), y: buildScaleOptions(y, 'left') };
  if (image) scales.colour = buildColourBarOptions(image);
  for (const [name, scale] of aspect ? Object.entries(scales) : []) {
    scale.afterFit = (fitted) => {
      fitted[name === 'x' ? 'height' : 'width'] = MARGINS[name];
    };
  }
  return scales;
}

function buildChartOptions(figure) {
  const { x, image, legend = false, aspect } = figure;
  const callbacks = {
    title: ([item]) => String(x.categories?.[item?.raw.x] ?? formatNumber(item?.raw.x, 4)),
    label: (item) => `${item.dataset.label}: ${formatNumber(item.raw.y, 4)}`,
  };
  return {
    animation: false,
    parsing: false,
    maintainAspectRatio: false,
    layout: { autoPadding: !aspect, padding: { top: MARGINS.top } },
    events: image ? [] : undefined,
    interaction: { mode: 'nearest', axis: 'x', intersect: false },
    scales: buildScales(figure),
    plugins: {
      legend: { display: false },
      tooltip: { callbacks, filter: (item) => item.dataset.label, displayColors: legend },
    },
  };
}

function createWarmupPlugin(getWarmupEnd) {
  const beforeDraw = ({ ctx: context, chartArea: area, scales: { x } }) => {
    if (!getWarmupEnd()) return;
    const width = x.getPixelForValue(getWarmupEnd()) - area.left;
    context.fillStyle = getThemeValue('sunken');
    context.fillRect(area.left, area.top, width, area.height);
    context.fillStyle = getThemeValue('muted');
    context.font = `11px ${getThemeValue('font')}`;
    if (width > 60) context.fillText('warm-up', area.left + width - 54, area.bottom - 6);
  };
  return { id: 'warmup', beforeDraw };
}

class Plot extends HTMLElement {
  constructor() {
    super();
    this.canvas = createElement('canvas', {
      role: 'img',
      onpointermove: (event) => this.updateReadout(event),
    });
    this.readout = createElement('small');
    this.legend = createElement('ul.legend');
    this.redraw = () => this.draw(this.figure);
  }

  connectedCallback() {
    setChildren(this, createElement('div', this.canvas), this.legend, this.readout);
    document.addEventListener('themechange', this.redraw);
    this.redraw();
  }

  disconnectedCallback() {
    document.removeEventListener('themechange', this.redraw);
    this.chart?.destroy();
    this.chart = null;
  }

  draw(figure) {
    this.figure = figure;
    if (!figure || !this.isConnected) return this;
    this.canvas.ariaLabel = figure.description;
    if (figure.aspect) this.setAspectRatio(figure.aspect);
    const layers = (figure.layers ?? []).flat(Infinity).filter(Boolean);
    const data = { datasets: layers.map((layer) => buildDataset(layer, figure)) };
    setChildren(this.legend, figure.legend && createLegendEntries(data.datasets));
    if (this.chart) {
      Object.assign(this.chart, { data, options: buildChartOptions(figure) }).update();
    } else {
      Object.assign(Chart.defaults.font, { family: getThemeValue('font'), size: 12 });
      const plugins = [
        createImagePlugin(() => this.figure.image),
        createWarmupPlugin(() => this.figure.warmupEnd),
      ];
      this.chart = new Chart(this.canvas, {
        type: 'line',
        data,
        options: buildChartOptions(figure),
        plugins,
      });
    }
    return this;
  }

  setAspectRatio(aspect) {
    this.style.setProperty('--aspect', aspect);
    this.style.setProperty('--margin-width', `${MARGINS.y + MARGINS.colour}px`);
    this.style.setProperty('--margin-height', `${MARGINS.x + MARGINS.top}px`);
  }

  /* Displays the image value under the pointer. */
  updateReadout({ offsetX, offsetY }) {
    if (!this.figure.image) return;
    const { x, y } = this.chart.scales;
    const [dataX, dataY] = [x.getValueForPixel(offsetX), y.getValueForPixel(offsetY)];
    const value = getImageValue(
      this.figure.image,
      x.getDecimalForPixel(offsetX),
      1 - y.getDecimalForPixel(offsetY),
    );
    this.readout.textContent =
      value === undefined
        ? ''
        : `${formatNumber(value)} at (${formatNumber(dataX)}, ${formatNumber(dataY)})`;
  }
}

customElements.define('cosmod-plot', Plot);

/* `size` is "small", "medium", "large", or "fixed-aspect" for a figure with `aspect`. */
export const createPlot = (size, figure) => createElement(`cosmod-plot.${size}`).draw(figure);
