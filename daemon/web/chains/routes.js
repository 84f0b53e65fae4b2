import { formatCount, formatQuantity, joinWithDots, formatFixed } from '../core/format.js';
import { buildHref } from '../core/router.js';
import { canWrite } from '../core/session.js';
import { createLinkButton } from '../components/controls.js';
import { createHeading } from '../components/heading.js';
import { createResourceList, createResourceRoutes } from '../components/resource.js';
import { createEmptyState } from '../components/states.js';
import { defineNumberColumn, defineTextColumn } from '../components/table.js';
import { renderDiagnosticsTab } from './diagnostics.js';
import { renderFitTab } from './fit.js';
import { renderPowerTab } from './power.js';
import { renderSetupTab } from './setup.js';
import { renderSlicesTab } from './slices.js';
import { renderNewChainView, renderNewStudyView } from './forms.js';
import { createChainActions, createChainBadges } from './status.js';

function renderChainList(view) {
  const columns = [
    defineTextColumn('Model', (chain) => chain.model),
    defineTextColumn('Catalogue', (chain) => chain.catalogue),
    defineTextColumn('Phase', createChainBadges),
    defineNumberColumn(
      'Draws',
      (chain) => `${formatCount(chain.draws)} of ${formatCount(chain.samples)}`,
    ),
    defineNumberColumn('R-hat', (chain) => formatFixed(chain.rhat)),
    defineNumberColumn('ESS', (chain) => formatCount(chain.ess)),
  ];
  const emptyState = createEmptyState('No chains yet', 'A chain needs a catalogue with positions.');
  return [
    createHeading(
      'Chains',
      'Posterior samples of the density field traced by a catalogue.',
      createLinkButton('Studies', buildHref('jobs', { kind: 'study' })),
      canWrite() && [
        createLinkButton('Compare integrators', buildHref('new/jobs/study')),
        createLinkButton('Start a chain', buildHref('new/chains'), 'primary'),
      ],
    ),
    createResourceList(view, 'chain', columns, emptyState).element,
  ];
}

export const CHAIN_ROUTES = [
  ['chains', renderChainList],
  ['new/chains', renderNewChainView],
  ['new/jobs/study', renderNewStudyView],
  ...createResourceRoutes('chain', {
    tabs: {
      diagnostics: renderDiagnosticsTab,
      fit: renderFitTab,
      power: renderPowerTab,
      slices: renderSlicesTab,
      setup: renderSetupTab,
    },
    formatSummary: ({ model, catalogue, replicas }) =>
      joinWithDots(model, catalogue, formatQuantity(replicas, 'replica')),
    createActions: createChainActions,
  }),
];
