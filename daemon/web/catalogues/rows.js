import { formatColumnLabel } from '../core/format.js';
import { buildGet } from '../core/request.js';
import { createToolbar } from '../components/controls.js';
import { TABLE_FORMATS, createDownloadButton } from '../components/download.js';
import { Panel } from '../components/panel.js';
import { createEmptyState } from '../components/states.js';
import {
  defineNumberColumn,
  paginatePanel,
  createTable,
  defineTextColumn,
} from '../components/table.js';
import { formatCell, isNumeric } from './columns.js';
import { createFilterField } from './filter.js';

const MAX_CELLS_PER_PAGE = 10000;

export function renderRowsTab(view, catalogue) {
  const columns = catalogue.columns.map((column) =>
    (isNumeric(column) ? defineNumberColumn : defineTextColumn)(formatColumnLabel(column), (row) =>
      formatCell(column, row[column.name], 6),
    ),
  );
  const buildRequest = (page) =>
    buildGet(`${catalogue.path}/rows`, { where: view.query.filter, ...page });
  const controls = [
    createFilterField(view.query.filter),
    createDownloadButton(TABLE_FORMATS, () => [catalogue.name, buildRequest()]),
  ];
  const panel = new Panel(
    view,
    null,
    createToolbar(view, controls, () => reloadRows()),
  );
  const reloadRows = paginatePanel(view, panel, {
    pageSize: Math.min(50, Math.ceil(MAX_CELLS_PER_PAGE / columns.length)),
    buildRequest,
    render: (rows) =>
      rows.length ? createTable(columns, rows) : createEmptyState('No rows match'),
  });
  return panel.element;
}
