/* Tables, pagination and definition lists. */
import { createElement } from '../core/dom.js';
import { MISSING_TEXT, formatCount } from '../core/format.js';
import { createButton } from './controls.js';

export const defineTextColumn = (title, renderCell) => ({ title, renderCell, style: 'text' });
export const defineNumberColumn = (title, renderCell) => ({ title, renderCell, style: 'number' });
export const defineActionColumn = (renderCell) =>
  defineNumberColumn(createElement('span.visually-hidden', 'Actions'), (row) =>
    createElement('div.actions', renderCell(row)),
  );

/* Falsy `columns` are omitted. The table is focusable so that it scrolls by keyboard. */
export function createTable(columns, rows) {
  const visibleColumns = columns.filter(Boolean);
  const createHeaderCell = ({ title, style }) =>
    createElement(`th.${style}`, { scope: 'col' }, title);
  const createRow = (row) =>
    createElement(
      'tr',
      visibleColumns.map(({ renderCell, style }) => createElement(`td.${style}`, renderCell(row))),
    );
  return createElement(
    'div.table',
    { tabindex: 0 },
    createElement(
      'table',
      createElement('thead', createElement('tr', visibleColumns.map(createHeaderCell))),
      createElement('tbody', rows.map(createRow)),
    ),
  );
}

/* Shows `pageSize` items at a time, with the offset in the URL. Returns a function that reloads
 * from the first page. */
export function paginatePanel(view, panel, { pageSize, buildRequest, render }) {
  const rangeLabel = createElement('span');
  const buttons = [
    createButton('Previous', () => moveOffset(-pageSize)),
    createButton('Next', () => moveOffset(pageSize)),
  ];
  const pager = createElement('div.pager', rangeLabel, buttons);
  const getOffset = () => Number(view.query.offset ?? 0);
  const loadPage = () =>
    panel.loadContent(
      () => buildRequest({ offset: getOffset(), limit: pageSize }),
      (page) => {
        const end = getOffset() + page.results.length;
        const [first, last, total] = [getOffset() + 1, end, page.count].map(formatCount);
        rangeLabel.textContent = `${first}–${last} of ${total}`;
        buttons[0].disabled = getOffset() === 0;
        buttons[1].disabled = !page.next;
        pager.hidden = getOffset() === 0 && !page.next;
        return render(page.results);
      },
    );
  function moveOffset(step) {
    view.updateQuery({ offset: Math.max(0, getOffset() + step) });
    loadPage();
  }
  pager.hidden = true;
  panel.body.after(pager);
  loadPage();
  return () => moveOffset(-Infinity);
}

/* Each of `pairs` is [term, value] or false. `style` is "properties" (list) or "metrics"
 * (tiles). */
export function createDefinitionList(pairs, style = 'properties') {
  return createElement(
    `dl.${style}`,
    pairs
      .filter(Boolean)
      .map(([term, value]) =>
        createElement('div', createElement('dt', term), createElement('dd', value ?? MISSING_TEXT)),
      ),
  );
}

export const createJsonBlock = (value) =>
  createElement('pre.json', { tabindex: 0 }, JSON.stringify(value, null, 2));
