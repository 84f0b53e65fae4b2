/* Phase badges and progress bars of jobs and chains. */
import { createElement } from '../core/dom.js';

export const PHASES = {
  QUEUED: { label: 'Queued', variant: 'neutral' },
  EXECUTING: { label: 'Running', variant: 'active' },
  SUSPENDED: { label: 'Paused', variant: 'warning' },
  COMPLETED: { label: 'Completed', variant: 'good' },
  ERROR: { label: 'Failed', variant: 'bad' },
  ABORTED: { label: 'Cancelled', variant: 'neutral' },
};

export const isActive = ({ phase }) => phase === 'QUEUED' || phase === 'EXECUTING';

export const createBadge = (label, variant = 'neutral') =>
  createElement(`span.badge.${variant}`, label);

export const createPhaseBadge = ({ phase }) =>
  createBadge(PHASES[phase].label, PHASES[phase].variant);

export function createProgressBar(fraction, stage) {
  return createElement(
    'div.progress',
    createElement('progress', { value: fraction, 'aria-label': 'Progress' }),
    createElement('small', stage),
  );
}

/* Returns the definition-list pairs for the error of a failed job or chain. */
export const listErrorProperties = ({ error_code: code, error_field: field }) => [
  code && ['Error code', code],
  field && ['Request field', field],
];
