/* An evaluation's scores, and its true and mock distributions. */
import { createElement, setChildren } from '../core/dom.js';
import {
  formatCount,
  formatQuantity,
  formatDate,
  joinWithDots,
  formatFixed,
  formatNumber,
  formatPercent,
} from '../core/format.js';
import { buildGet } from '../core/request.js';
import { buildHref } from '../core/router.js';
import { canWrite } from '../core/session.js';
import { createField, createSelect, createToolbar } from '../components/controls.js';
import { Panel, createCard } from '../components/panel.js';
import { createEmptyState } from '../components/states.js';
import { defineNumberColumn, createTable, defineTextColumn } from '../components/table.js';
import { getEdgeRange } from '../plots/axes.js';
import { buildBarLayer, buildStepLayer } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';

const STYLES = { true: { colour: 'muted', width: 1 }, mock: { colour: 1, fill: false } };

const SCORES_CAPTION =
  'For a log₁₀ target, R², MSE and r are over its positive rows. The rest are over all rows.';

function createScoreTable(targets) {
  const rows = Object.entries(targets).map(([name, row]) => ({ name, ...row, ...row.log10 }));
  return createTable(
    [
      defineTextColumn('Target', (row) => (row.log10 ? `log₁₀ ${row.name}` : row.name)),
      defineNumberColumn('Rows', (row) => formatCount(row.rows)),
      defineNumberColumn('R²', (row) => formatFixed(row.r2)),
      defineNumberColumn('MSE', (row) => formatNumber(row.mse)),
      defineNumberColumn('Pearson r', (row) => formatFixed(row.pearson_r)),
      defineNumberColumn('Accuracy', (row) => formatPercent(row.accuracy, 1)),
      defineNumberColumn('In 68%', (row) => formatPercent(row.coverage_68, 1)),
      defineNumberColumn('In 95%', (row) => formatPercent(row.coverage_95, 1)),
      defineNumberColumn('Log-likelihood', (row) => formatFixed(row.log_likelihood?.mean)),
    ],
    rows,
  );
}

/* Normalises `counts` per unit or per dex, because the bins of an integer column differ in
 * width. */
function computeDensities({ edges, log }, { counts, rows, number_density: density }) {
  const getBinWidth = (i) => (log ? Math.log10(edges[i + 1] / edges[i]) : edges[i + 1] - edges[i]);
  return density ?? counts.map((value, i) => value / rows / (edges ? getBinWidth(i) : 1));
}

function buildComparisonFigure(name, distribution) {
  const { edges, log, categories } = distribution;
  const heights = ['true', 'mock'].map((sample) =>
    computeDensities(distribution, distribution[sample]),
  );
  const quantity = distribution.true.number_density ? 'Number density' : 'Fraction';
  const minHeight = Math.min(...heights.flat().filter((height) => height > 0));
  const layers = edges
    ? [
        buildStepLayer('Mock', edges, heights[1], STYLES.mock),
        buildStepLayer('True', edges, heights[0], STYLES.true),
      ]
    : [
        buildBarLayer('Mock', heights[1], STYLES.mock),
        buildBarLayer('True', heights[0], { colour: 'muted' }),
      ];
  return {
    description: `True and mock distributions of ${name}`,
    x: edges ? { log, ...getEdgeRange(edges) } : { categories },
    y: { title: log ? `${quantity} per dex` : quantity, log, min: log ? minHeight / 2 : 0 },
    layers,
    legend: true,
  };
}

function createComparisonTile([name, { distribution }]) {
  const zeroFractions = ['true', 'mock'].map((sample) => distribution[sample].zero_fraction);
  const summary = joinWithDots(
    `KS distance ${formatFixed(distribution.ks_distance)}`,
    zeroFractions.some(Boolean) &&
      `zeros: ${formatPercent(zeroFractions[0], 1)} true, ` +
        `${formatPercent(zeroFractions[1], 1)} mock`,
  );
  return createElement(
    'div.tile',
    createElement('h3', name),
    createElement('p', summary),
    createPlot('medium', buildComparisonFigure(name, distribution)),
  );
}

const renderScores = ({ catalogue, rows, inputs, paired, targets }) => [
  createElement(
    'p',
    `${formatQuantity(rows, 'row')} of ${catalogue}, predicted from ${inputs.join(', ')}.`,
  ),
  paired && createScoreTable(targets),
  paired && createElement('p.caption', SCORES_CAPTION),
];

const renderComparisons = ({ targets }) =>
  createElement('div.columns', Object.entries(targets).map(createComparisonTile));

export const renderEvaluationResult = (view, result) => [
  createCard('Scores', renderScores(result)),
  createCard('True against mock', renderComparisons(result)),
];

export function renderEvaluationTab(view, model) {
  const panel = new Panel(view);
  const container = createElement('div.stack');
  panel.loadContent(buildGet(`${model.path}/evaluations`, { limit: 100 }), ({ results }) => {
    if (results.length === 0) {
      const link = createElement('a', { href: buildHref(`${model.path}/evaluate`) }, 'Evaluate it');
      return createEmptyState(
        'You have not evaluated this model',
        canWrite() && [link, ' on rows that it was not trained on.'],
      );
    }
    const choices = results.map((result) => [
      result.job,
      `${result.catalogue}, ${formatDate(result.finished)}`,
    ]);
    const dropdown = createSelect('job', choices, view.query.job);
    const renderSelected = () => {
      const result = results[dropdown.selectedIndex];
      return setChildren(
        container,
        renderScores(result),
        createElement('h2', 'True against mock'),
        renderComparisons(result),
      );
    };
    return [
      createToolbar(view, createField('Evaluation', dropdown), renderSelected),
      renderSelected(),
    ];
  });
  return panel.element;
}
