import { formatCount, formatQuantity, joinWithDots } from '../core/format.js';
import { buildGet } from '../core/request.js';
import { buildHref } from '../core/router.js';
import { canWrite } from '../core/session.js';
import { createLinkButton } from '../components/controls.js';
import { createDownloadButton } from '../components/download.js';
import { createHeading } from '../components/heading.js';
import { createResourceList, createResourceRoutes } from '../components/resource.js';
import { createEmptyState } from '../components/states.js';
import { defineNumberColumn, defineTextColumn } from '../components/table.js';
import { renderEvaluateView, renderMockView } from './job-forms.js';
import { renderCircuitTab } from './circuit.js';
import { renderEvaluationTab } from './evaluation.js';
import { renderExplorerTab } from './explorer.js';
import { renderRelationTab } from './relation.js';
import { renderNewModelView } from './train.js';

const MODEL_FORMATS = { cosmod: 'spn', spflow: 'txt', deeprob: 'json', dot: 'dot' };

function renderModelList(view) {
  const columns = [
    defineTextColumn('Learner', (model) => model.learner),
    defineTextColumn('Catalogue', (model) => model.catalogue),
    defineNumberColumn('Rows', (model) => formatCount(model.rows)),
    defineNumberColumn('Columns', (model) => formatCount(model.column_count)),
    defineNumberColumn('Nodes', (model) => formatCount(model.nodes)),
  ];
  const emptyState = createEmptyState('No models yet', 'Train one on any catalogue.');
  return [
    createHeading(
      'Models',
      'Sum-product networks, which give any conditional distribution of a catalogue’s columns.',
      canWrite() && createLinkButton('Train a model', buildHref('new/models'), 'primary'),
    ),
    createResourceList(view, 'model', columns, emptyState).element,
  ];
}

const createActions = (model) => [
  canWrite() && [
    createLinkButton('Make a mock', buildHref(`${model.path}/mock`), 'primary'),
    createLinkButton('Evaluate', buildHref(`${model.path}/evaluate`)),
  ],
  createDownloadButton(MODEL_FORMATS, () => [model.name, buildGet(`${model.path}/export`)]),
];

export const MODEL_ROUTES = [
  ['models', renderModelList],
  ['new/models', renderNewModelView],
  ['models/:name/mock', renderMockView],
  ['models/:name/evaluate', renderEvaluateView],
  ...createResourceRoutes('model', {
    tabs: {
      explorer: renderExplorerTab,
      relations: renderRelationTab,
      evaluation: renderEvaluationTab,
      circuit: renderCircuitTab,
    },
    formatSummary: (model) =>
      joinWithDots(
        model.catalogue && `${formatQuantity(model.rows, 'row')} of ${model.catalogue}`,
        formatQuantity(model.column_count, 'column'),
        formatQuantity(model.nodes, 'node'),
      ),
    createActions,
  }),
];
