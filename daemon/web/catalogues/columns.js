import { createElement } from '../core/dom.js';
import { formatCount, formatNumber } from '../core/format.js';
import { buildGet } from '../core/request.js';
import { buildHref } from '../core/router.js';
import { Panel, createCard } from '../components/panel.js';
import { createEmptyState } from '../components/states.js';
import {
  createDefinitionList,
  defineNumberColumn,
  createTable,
  defineTextColumn,
} from '../components/table.js';

export const isNumeric = (column) => column.type !== 'text';

/* Integers are printed in full because they are often identifiers. */
export const formatCell = (column, value, digits) =>
  column.type === 'integer' && Number.isInteger(value)
    ? String(value)
    : formatNumber(value, digits);

function createSummaryTable({ path, columns }) {
  if (columns.length === 0) return createEmptyState('This catalogue is empty');
  const defineOptionalColumn = (key, title) =>
    columns.some((column) => column[key]) && defineTextColumn(title, (column) => column[key]);
  return createTable(
    [
      defineTextColumn('Column', ({ name }) =>
        createElement('a', { href: buildHref(`${path}/plot`, { x: name }) }, name),
      ),
      defineTextColumn('Type', (column) => column.type),
      defineOptionalColumn('unit', 'Unit'),
      defineNumberColumn('Min', (column) => formatCell(column, column.min, 4)),
      defineNumberColumn('Max', (column) => formatCell(column, column.max, 4)),
      defineNumberColumn('Mean', (column) => formatNumber(column.mean, 4)),
      defineNumberColumn('SD', (column) => formatNumber(column.sd, 4)),
      defineNumberColumn('Zeros', (column) => formatCount(column.zeros)),
      defineNumberColumn('Missing', (column) => formatCount(column.missing)),
      defineOptionalColumn('description', 'Description'),
    ],
    columns,
  );
}

export function renderColumnsTab(view, catalogue) {
  const { comments, ...notes } = catalogue.notes;
  const summaries = new Panel(view).showLoaded(
    buildGet(catalogue.path),
    createSummaryTable(catalogue),
  );
  return [
    summaries,
    Object.keys(catalogue.notes).length > 0 &&
      createCard(
        'Source',
        createDefinitionList(Object.entries(notes)),
        comments && createElement('pre.json', { tabindex: 0 }, comments),
      ),
  ];
}
