/* A chain's live status, and the buttons that change its phase. */
import { sendRequest } from '../core/api.js';
import { formatCount, formatDuration, formatFixed, formatPercent } from '../core/format.js';
import { buildGet, buildPost } from '../core/request.js';
import { reloadView } from '../core/router.js';
import { canChange } from '../core/session.js';
import { createButton, createField, createIntegerInput } from '../components/controls.js';
import { openForm } from '../components/form.js';
import { Panel } from '../components/panel.js';
import {
  createBadge,
  isActive,
  createPhaseBadge,
  createProgressBar,
  listErrorProperties,
} from '../components/phase.js';
import { createEmptyState, createErrorMessage } from '../components/states.js';
import { createDefinitionList } from '../components/table.js';

/* Split R-hat and the autocorrelation need several draws in each half of a replica. */
export const MIN_DRAW_COUNT = 8;

export const createPendingState = () =>
  createEmptyState('Nothing to show yet', 'This appears once a checkpoint holds enough draws.');

const createConvergenceBadge = ({ converged }) =>
  converged ? createBadge('Converged', 'good') : createBadge('Not converged', 'warning');

export const createChainBadges = (chain) => [
  createPhaseBadge(chain),
  chain.draws > 0 && createConvergenceBadge(chain),
];

function openExtendForm(chain) {
  const input = createIntegerInput('samples', { value: 2 * chain.samples, required: true });
  openForm(`Extend ${chain.name}`, {
    fields: createField('Total draws for each replica', input),
    submit: 'Extend',
    buildRequest: (values) => buildPost(`${chain.path}/extend`, values),
    onSuccess: reloadView,
  });
}

async function pauseChain(chain) {
  await sendRequest(buildPost(`${chain.path}/pause`));
  await sendRequest(buildGet(chain.path, { wait: 60 }));
  await reloadView();
}

export function createChainActions(chain) {
  if (!canChange(chain)) return null;
  if (isActive(chain)) return createButton('Pause', () => pauseChain(chain));
  if (chain.phase === 'COMPLETED') return createButton('Extend', () => openExtendForm(chain));
  return createButton(
    'Resume',
    () => sendRequest(buildPost(`${chain.path}/resume`)).then(reloadView),
    'primary',
  );
}

const renderChainStatus = (chain) => [
  createDefinitionList(
    [
      ['Phase', createChainBadges(chain)],
      [`Draws of ${formatCount(chain.samples)}`, formatCount(chain.draws)],
      chain.sampler && ['Acceptance', formatPercent(chain.acceptance)],
      ['Maximum R-hat', formatFixed(chain.rhat)],
      ['Minimum ESS', formatCount(chain.ess)],
      ['Gradients', formatCount(chain.gradients)],
      isActive(chain)
        ? ['Time left', formatDuration(chain.eta_seconds)]
        : ['Duration', formatDuration(chain.seconds)],
    ],
    'metrics',
  ),
  isActive(chain) && createProgressBar(chain.progress, chain.stage),
  chain.error && createDefinitionList(listErrorProperties(chain)),
  chain.error && createErrorMessage(chain.error),
];

/* Returns the status panel's element. Stored results change only at a checkpoint, so `onCheckpoint`
 * is called initially and after each one; `onStatus` is called for every event. */
export function createStatusPanel(view, chain, { onCheckpoint, onStatus }) {
  let lastIteration = null;
  const render = (state) => {
    const checkpoint = state.checkpoint ?? { iteration: 0, draws: 0 };
    if (checkpoint.iteration !== lastIteration)
      onCheckpoint?.({ ...state, checkpoint, path: chain.path });
    lastIteration = checkpoint.iteration;
    onStatus?.(state);
    if (isActive(state) !== isActive(chain)) reloadView();
    return renderChainStatus(state);
  };
  const panel = new Panel(view);
  if (!isActive(chain)) return panel.showLoaded(buildGet(chain.path), render(chain));
  return panel.subscribeToUpdates(
    buildGet(`${chain.path}/events`),
    render,
    (state) => !isActive(state),
  ).element;
}

/* Thins the trace to about 4,000 rows. */
export function buildTraceRequest(chain, columns, warmup) {
  const every = Math.ceil((chain.checkpoint.iteration * chain.replicas) / 4000);
  return buildGet(`${chain.path}/trace`, { columns, every, warmup });
}
