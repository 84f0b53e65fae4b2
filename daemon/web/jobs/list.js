import { createElement } from '../core/dom.js';
import { formatDate, formatDuration } from '../core/format.js';
import { buildGet, encodePath } from '../core/request.js';
import { buildHref } from '../core/router.js';
import { createField, createSelect, createToolbar } from '../components/controls.js';
import { createHeading } from '../components/heading.js';
import { Panel } from '../components/panel.js';
import { PHASES, createPhaseBadge } from '../components/phase.js';
import { createEmptyState } from '../components/states.js';
import {
  defineNumberColumn,
  paginatePanel,
  createTable,
  defineTextColumn,
} from '../components/table.js';

const JOB_KINDS = [
  'train',
  'evaluate',
  'mock',
  'paper',
  'chain',
  'study',
  'environment',
  'simulate',
  'import',
  'sql',
  'history',
];

export const createJobLink = (job) =>
  createElement('a', { href: buildHref(encodePath`jobs/${job.id}`) }, `${job.kind} ${job.id}`);

/* A chain exists from submission; other outputs exist only after their job completes. */
export function getOutputHref({ output, phase }) {
  const exists = output && (phase === 'COMPLETED' || output.kind === 'chain');
  return exists && buildHref(encodePath`${output.kind}s/${output.name}`);
}

export const createOutputLink = (job) =>
  getOutputHref(job)
    ? createElement('a', { href: getOutputHref(job) }, job.output.name)
    : job.output?.name;

export function formatRunTime({ started, finished }) {
  return formatDuration(started && finished && (new Date(finished) - new Date(started)) / 1000);
}

export const createJobTable = (jobs) =>
  createTable(
    [
      defineTextColumn('Job', createJobLink),
      defineTextColumn('Output', createOutputLink),
      defineTextColumn('Phase', createPhaseBadge),
      defineTextColumn('Submitted', (job) => formatDate(job.created)),
      defineNumberColumn('Duration', formatRunTime),
    ],
    jobs,
  );

export function renderJobListView(view) {
  const phases = Object.entries(PHASES).map(([phase, { label }]) => [phase, label]);
  const filter = [
    createField('Kind', createSelect('kind', [['', 'Any'], ...JOB_KINDS], view.query.kind)),
    createField('Phase', createSelect('phase', [['', 'Any'], ...phases], view.query.phase)),
  ];
  const panel = new Panel(
    view,
    null,
    createToolbar(view, filter, () => reloadList()),
  );
  const reloadList = paginatePanel(view, panel, {
    pageSize: 50,
    buildRequest: (page) =>
      buildGet('jobs', { phase: view.query.phase, kind: view.query.kind, ...page }),
    render: (jobs) => (jobs.length ? createJobTable(jobs) : createEmptyState('No jobs')),
  });
  return [
    createHeading('Jobs', 'Your training runs, chains and other jobs, newest first.'),
    panel.element,
  ];
}
