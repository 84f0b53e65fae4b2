/* A histogram of one column, or a 2-D histogram of two. */
import { createElement } from '../core/dom.js';
import { formatCount, formatQuantity, joinWithDots } from '../core/format.js';
import { buildGet } from '../core/request.js';
import {
  createField,
  readValues,
  createSelect,
  createQueryCheckbox,
  createToolbar,
} from '../components/controls.js';
import { Panel, createCard } from '../components/panel.js';
import { createEmptyState } from '../components/states.js';
import {
  getDensityBinCount,
  buildDensityFigure,
  buildHistogramFigure,
} from '../plots/histogram.js';
import { createPlot } from '../plots/plot.js';
import { isNumeric } from './columns.js';
import { createFilterField } from './filter.js';

/* True for a non-negative, right-skewed column with a wide dynamic range, such as a mass. */
function prefersLogScale(column) {
  return Boolean(
    column?.negatives === 0 &&
    column.max > 20 * column.min_positive &&
    column.mean < column.max / 5,
  );
}

function buildHistogramRequest(catalogue, { x, y, logX, logY, filter }) {
  const isTwoDimensional = y && y !== x;
  return buildGet(`${catalogue.path}/histogram`, {
    columns: isTwoDimensional ? [x, y] : x,
    log: [logX && x, isTwoDimensional && logY && y].filter(Boolean),
    bins: isTwoDimensional ? getDensityBinCount(catalogue.rows) : undefined,
    where: filter,
  });
}

function createCaption({ rows, missing, outside }, plottedCount) {
  const text = joinWithDots(
    `${formatCount(plottedCount)} of ${formatQuantity(rows, 'row')} shown`,
    missing > 0 && `${formatCount(missing)} missing`,
    outside > 0 && `${formatCount(outside)} outside the axis range, such as zero on a log axis`,
  );
  return createElement('p.caption', text);
}

function createControls(view, columns, findColumn) {
  const names = columns.map((column) => column.name);
  const x =
    findColumn(view.query.x) ??
    columns.find(prefersLogScale) ??
    columns.find(isNumeric) ??
    columns[0];
  return [
    createField('x', createSelect('x', names, x.name)),
    createQueryCheckbox(view, 'logX', 'Log x', prefersLogScale(x)),
    createField('y', createSelect('y', [['', 'Number of rows'], ...names], view.query.y)),
    createQueryCheckbox(
      view,
      'logY',
      'Log y',
      view.query.y ? prefersLogScale(findColumn(view.query.y)) : prefersLogScale(x),
    ),
    createFilterField(view.query.filter),
  ];
}

export function renderPlotTab(view, catalogue) {
  if (catalogue.rows === 0) return createCard(null, createEmptyState('There are no rows to plot'));
  const findColumn = (name) => catalogue.columns.find((column) => column.name === name);
  const plot = createPlot('large');
  const controls = createToolbar(
    view,
    createControls(view, catalogue.columns, findColumn),
    (changedName) => {
      const logCheckbox = controls.querySelector(`[name="log${changedName.toUpperCase()}"]`);
      if (logCheckbox) {
        logCheckbox.checked = prefersLogScale(findColumn(view.query[changedName]));
        view.updateQuery({ [logCheckbox.name]: logCheckbox.checked });
      }
      reloadPlot();
    },
  );
  const panel = new Panel(view, null, controls);
  function reloadPlot() {
    const values = readValues(controls);
    panel.loadContent(
      () => buildHistogramRequest(catalogue, values),
      (response) => {
        const plottedCount = response.rows - response.missing - response.outside;
        if (plottedCount === 0)
          return [createEmptyState('No rows to show'), createCaption(response, plottedCount)];
        const isTwoDimensional = response.axes.length === 2;
        plot.draw(
          isTwoDimensional
            ? buildDensityFigure(response)
            : buildHistogramFigure(response, values.logY),
        );
        return [plot, createCaption(response, plottedCount)];
      },
    );
  }
  reloadPlot();
  return panel.element;
}
