/* The explorer: evidence controls, and each column's distribution conditioned on the evidence. */
import { sendRequest } from '../core/api.js';
import { createElement } from '../core/dom.js';
import { joinWithDots, formatNumber, formatPercent, formatColumnLabel } from '../core/format.js';
import { buildPost } from '../core/request.js';
import { navigateTo } from '../core/router.js';
import { createButton, createCheckboxList, readValues } from '../components/controls.js';
import { Panel, createCard } from '../components/panel.js';
import { getBinCentres, getEdgeRange } from '../plots/axes.js';
import {
  buildAreaLayer,
  buildBarLayer,
  buildLineLayer,
  pluckValues,
  buildStepLayer,
} from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';
import { buildColumnAxis, fetchMissingRanges, isContinuous } from './columns.js';
import { createEvidenceControls } from './evidence.js';

const DEFAULT_TILE_COUNT = 12;
const BIN_COUNT = 90;
const AXIS_MARGIN = 0.07;
const QUANTILES = [0.16, 0.5, 0.84];
const MARGINAL_STYLE = { colour: 'muted', width: 0, fillOpacity: 0.16 };
const MIN_DISPLAYED_POINT_MASS = 0.0005;

const isPointEvidence = (evidence) => ['number', 'string'].includes(typeof evidence);

function buildDensityRequest(model, columns, given) {
  const ranges = columns.filter(isContinuous).map((column) => {
    const { min, max } = buildColumnAxis(column, AXIS_MARGIN);
    return [column.name, { min: Number(formatNumber(min, 9)), max: Number(formatNumber(max, 9)) }];
  });
  const targets = pluckValues(columns, 'name');
  return buildPost(`${model.path}/density`, {
    given,
    targets,
    bins: BIN_COUNT,
    ranges: Object.fromEntries(ranges),
  });
}

function buildDensityLayer(label, column, { edges, log, density }, style) {
  const peak = Math.max(...density) || 1;
  const heights = density.map((value) => value / peak);
  return column.type === 'integer'
    ? buildStepLayer(label, edges, heights, style)
    : buildAreaLayer(label, getBinCentres(edges, log), heights, style);
}

function buildCategoryLayers({ categories }, marginal, conditional, value) {
  const getProbabilities = ({ probabilities }) => {
    const entries = Object.entries(probabilities);
    const matchesCategory = (name, category) =>
      (typeof category === 'number' ? Number(name) : name) === category;
    return categories.map(
      (category) => entries.find(([name]) => matchesCategory(name, category))[1],
    );
  };
  const given = categories.map((category) => Number(category === value));
  return [
    conditional
      ? buildBarLayer('Probability', getProbabilities(conditional))
      : buildBarLayer('Given', given, { colour: 1 }),
    buildBarLayer('With no evidence', getProbabilities(marginal), MARGINAL_STYLE),
  ];
}

/* `column` has either a `conditional` distribution or an observed `value`. */
function buildTileFigure(column, marginal, conditional, value) {
  const description = `Distribution of ${column.name}`;
  const y = { hidden: true, min: 0, max: 1.02 };
  if (!isContinuous(column)) {
    const layers = buildCategoryLayers(column, marginal, conditional, value);
    return { description, x: { categories: column.categories }, y: { min: 0 }, layers };
  }
  const layers = [
    conditional
      ? buildDensityLayer('Relative density', column, conditional)
      : buildLineLayer(null, [value, value], [0, 1], { colour: 1, width: 2 }),
    buildDensityLayer(null, column, marginal, MARGINAL_STYLE),
  ];
  return { description, x: { log: marginal.log, ...getEdgeRange(marginal.edges) }, y, layers };
}

function formatSummary({ quantiles, probabilities, point_masses: masses, p_zero: zero }) {
  if (probabilities) {
    const [[name, probability]] = Object.entries(probabilities).sort((a, b) => b[1] - a[1]);
    return `most likely ${name}, at ${formatPercent(probability)}`;
  }
  const [low, median, high] = quantiles.map((value) => formatNumber(value));
  const pointMassLabels = Object.entries({ 0: zero, ...masses })
    .filter(([, probability]) => probability >= MIN_DISPLAYED_POINT_MASS)
    .map(
      ([value, probability]) =>
        `${formatPercent(probability, 1)} at ${formatNumber(Number(value))}`,
    );
  return joinWithDots(`${median} (${low} to ${high})`, ...pointMassLabels);
}

function createTile(column, marginal) {
  const [summary, plot] = [createElement('p'), createPlot('small')];
  const updateTile = (value, density, query) => {
    const { name } = column;
    summary.textContent = isPointEvidence(value)
      ? `given as ${formatNumber(value, 15)}`
      : formatSummary(query.targets[name]);
    plot.draw(
      buildTileFigure(column, marginal, !isPointEvidence(value) && density.targets[name], value),
    );
  };
  return {
    element: createElement(
      'div.tile',
      createElement('h3', formatColumnLabel(column)),
      summary,
      plot,
    ),
    updateTile,
  };
}

function createCaption({ exact = true } = {}) {
  return createElement(
    'p.caption',
    'Numbers are the median and the central 68%. Grey is the distribution with no ' +
      'evidence, and curves are scaled to one height.',
    !exact && ' These results are approximate.',
  );
}

/* Returns the columns to plot, non-inputs first, and a `chooser` if the model has too many. */
function chooseColumns(view, model) {
  const sortedColumns = [...model.columns].sort((a, b) => a.input - b.input);
  const names =
    JSON.parse(view.query.shown ?? 'null') ??
    pluckValues(sortedColumns.slice(0, DEFAULT_TILE_COUNT), 'name');
  const list = createCheckboxList(
    'shown',
    'Columns to draw',
    pluckValues(sortedColumns, 'name'),
    names,
  );
  const chooser = createElement(
    'details.more',
    createElement('summary', `${names.length} of ${sortedColumns.length} columns`),
    list,
    createButton('Draw these', () =>
      navigateTo(model.path, { ...view.query, shown: JSON.stringify(readValues(chooser).shown) }),
    ),
  );
  return {
    columns: sortedColumns.filter(({ name }) => names.includes(name)),
    chooser: sortedColumns.length > DEFAULT_TILE_COUNT && chooser,
  };
}

export async function renderExplorerTab(view, model) {
  await fetchMissingRanges(model, view.signal);
  const { columns, chooser } = chooseColumns(view, model);
  const marginal =
    columns.length > 0 && (await sendRequest(buildDensityRequest(model, columns), view.signal));
  const tiles = columns.map((column) => createTile(column, marginal.targets[column.name]));
  const grid = createElement('div.tiles', pluckValues(tiles, 'element'));
  const panel = new Panel(view, null, chooser);
  const evidence = createEvidenceControls(model, JSON.parse(view.query.given ?? '{}'), () => {
    view.updateQuery({ given: JSON.stringify(evidence.readEvidence()) });
    reloadTiles();
  });

  function reloadTiles() {
    const given = evidence.readEvidence();
    const targetColumns = columns.filter(({ name }) => !isPointEvidence(given[name]));
    const queryBody = { given, targets: pluckValues(targetColumns, 'name'), quantiles: QUANTILES };
    const requests = [
      buildPost(`${model.path}/query`, queryBody),
      buildDensityRequest(model, targetColumns, given),
    ];
    panel.loadContent(targetColumns.length > 0 ? requests : [], (query, density) => {
      tiles.forEach((tile, i) => tile.updateTile(given[columns[i].name], density, query));
      return [grid, createCaption(query)];
    });
  }
  reloadTiles();
  return createElement('div.with-side', createCard('Evidence', evidence.element), panel.element);
}
