/* The tests of fit, and the selection and footprint that a survey's chain used. */
import { createElement } from '../core/dom.js';
import { formatFixed, formatNumber } from '../core/format.js';
import { buildGet } from '../core/request.js';
import { createField, createSelect, createToolbar } from '../components/controls.js';
import { Panel } from '../components/panel.js';
import { createTable, defineNumberColumn, defineTextColumn } from '../components/table.js';
import { buildLineLayer, pluckValues } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';
import { createPendingState, createStatusPanel } from './status.js';

const SKY_SQUARE_DEGREES = 41253;
const FOOTPRINT_SHAPE = [360, 240];

const renderFitTable = (tests) => [
  createTable(
    [
      defineTextColumn('Test', (row) => row.test.replaceAll('_', ' ')),
      defineNumberColumn('Value', (row) => formatNumber(row.value, 3)),
      defineNumberColumn('Expected', (row) => formatNumber(row.expected, 3)),
      defineNumberColumn('Standard errors', (row) => formatFixed(row.z, 1)),
    ],
    tests,
  ),
  createElement('p.caption', 'A test that fails is also a warning, with its likely cause.'),
];

function buildSelectionFigure(rows) {
  const distances = pluckValues(rows, 'distance');
  return {
    description: 'Radial selection against distance',
    x: { title: 'Distance [Mpc/h]', min: distances[0], max: distances.at(-1) },
    y: { title: 'Relative density', min: 0 },
    layers: [
      buildLineLayer('Selection', distances, pluckValues(rows, 'selection'), { width: 2.25 }),
      buildLineLayer('Tracers', distances, pluckValues(rows, 'tracers'), { colour: 1, width: 1 }),
    ],
    legend: true,
  };
}

/* Returns the range of `values`, widened by `margin` and clipped to `min` and `max`. */
const getRange = (values, margin, min, max) => ({
  min: Math.max(min, values.reduce((a, b) => Math.min(a, b)) - margin),
  max: Math.min(max, values.reduce((a, b) => Math.max(a, b)) + margin),
});

/* Returns the observed pixels, with right ascensions from 0 or from -180, whichever is narrower. */
function selectObservedPixels(pixels) {
  const observed = pixels.filter((pixel) => pixel.completeness > 0);
  const centred = observed.map((pixel) => ({ ...pixel, ra: ((pixel.ra + 180) % 360) - 180 }));
  const [width, centredWidth] = [observed, centred]
    .map((rows) => getRange(pluckValues(rows, 'ra'), 0, -180, 360))
    .map(({ min, max }) => max - min);
  return centredWidth < Math.min(width, 300) ? centred : observed;
}

/* Paints each pixel, as a patch of `radius` degrees, on a grid that spans the axes. */
function resamplePixels(pixels, radius, x, y) {
  const [width, height] = FOOTPRINT_SHAPE;
  const values = Array.from({ length: width }, () => Array(height).fill(0));
  const findIndex = ({ min, max }, count, value) =>
    Math.max(0, Math.min(count, Math.round((count * (value - min)) / (max - min))));
  for (const { ra, dec, completeness } of pixels) {
    const halfWidth = radius / Math.cos((dec * Math.PI) / 180);
    const [left, right] = [ra - halfWidth, ra + halfWidth].map((v) => findIndex(x, width, v));
    const [low, high] = [dec - radius, dec + radius].map((v) => findIndex(y, height, v));
    for (let i = left; i < right; i++) values[i].fill(completeness, low, high);
  }
  return values;
}

function buildFootprintFigure(map) {
  const pixels = selectObservedPixels(map);
  const radius = 0.75 * Math.sqrt(SKY_SQUARE_DEGREES / map.length);
  const x = getRange(pluckValues(pixels, 'ra'), 4 * radius, -180, 360);
  const y = getRange(pluckValues(pixels, 'dec'), 4 * radius, -90, 90);
  return {
    description: 'Completeness on the sky',
    x: { title: 'Right ascension [deg]', ...x },
    y: { title: 'Declination [deg]', ...y },
    aspect: FOOTPRINT_SHAPE[1] / FOOTPRINT_SHAPE[0],
    image: {
      values: resamplePixels(pixels, radius, x, y),
      colourMap: 'sequential',
      scale: { title: 'Completeness', min: 0, max: 1 },
    },
  };
}

function createSurveyPanels(view, chain) {
  const selection = new Panel(view, 'Radial selection');
  const footprint = new Panel(view, 'Footprint');
  const reloadPanels = () => {
    const { population } = view.query;
    selection.loadContent(buildGet(`${chain.path}/selection`, { population }), (rows) =>
      createPlot('medium', buildSelectionFigure(rows)),
    );
    footprint.loadContent(buildGet(`${chain.path}/footprint`, { population }), (pixels) =>
      createPlot('fixed-aspect', buildFootprintFigure(pixels)),
    );
  };
  const populations = chain.tracers.map((_, i) => String(i));
  const chooser = createSelect('population', populations, view.query.population);
  reloadPanels();
  return [
    populations.length > 1 &&
      createToolbar(view, createField('Sample of tracers', chooser), reloadPanels),
    createElement('div.columns', selection.element, footprint.element),
  ];
}

export function renderFitTab(view, chain) {
  const tests = new Panel(view, 'Tests of fit');
  const onStatus = ({ fit }) =>
    tests.showLoaded(
      buildGet(chain.path),
      fit?.tests.length ? renderFitTable(fit.tests) : createPendingState(),
    );
  return [
    createStatusPanel(view, chain, { onStatus }),
    tests.element,
    chain.box?.observer && createSurveyPanels(view, chain),
  ];
}
