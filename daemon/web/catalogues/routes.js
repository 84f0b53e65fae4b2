import { formatBytes, formatCount, formatQuantity, joinWithDots } from '../core/format.js';
import { buildHref } from '../core/router.js';
import { canWrite, getQualifiedName } from '../core/session.js';
import { createButton, createLinkButton } from '../components/controls.js';
import { createHeading } from '../components/heading.js';
import { createResourceList, createResourceRoutes } from '../components/resource.js';
import { createEmptyState } from '../components/states.js';
import { defineNumberColumn } from '../components/table.js';
import { renderColumnsTab } from './columns.js';
import { renderPlotTab } from './plot.js';
import { renderRowsTab } from './rows.js';
import { openSimulationForm } from './simulate.js';
import { createUploadCard } from './upload.js';

function renderCatalogueList(view) {
  const list = createResourceList(
    view,
    'catalogue',
    [
      defineNumberColumn('Rows', (catalogue) => formatCount(catalogue.rows)),
      defineNumberColumn('Columns', (catalogue) => formatCount(catalogue.column_count)),
    ],
    createEmptyState('No catalogues yet', 'Upload a file, or simulate a universe as test data.'),
  );
  return [
    createHeading(
      'Catalogues',
      'Tables of haloes and galaxies, survey masks and power spectra.',
      canWrite() && createButton('Simulate a universe', openSimulationForm),
    ),
    canWrite() && createUploadCard(list.reloadList),
    list.element,
  ];
}

export const CATALOGUE_ROUTES = [
  ['catalogues', renderCatalogueList],
  ...createResourceRoutes('catalogue', {
    tabs: { columns: renderColumnsTab, rows: renderRowsTab, plot: renderPlotTab },
    formatSummary: (catalogue) =>
      joinWithDots(
        formatQuantity(catalogue.rows, 'row'),
        formatQuantity(catalogue.column_count, 'column'),
        formatBytes(catalogue.bytes),
      ),
    createActions: (catalogue) =>
      canWrite() && [
        createLinkButton(
          'Train a model',
          buildHref('new/models', { catalogue: getQualifiedName(catalogue) }),
        ),
        createLinkButton(
          'Start a chain',
          buildHref('new/chains', { catalogue: getQualifiedName(catalogue) }),
        ),
      ],
  }),
];
