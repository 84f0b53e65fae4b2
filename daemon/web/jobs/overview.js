/* The home page: resource totals, live progress of active jobs, and recently finished jobs. */
import { formatStorageUsage } from '../accounts/users.js';
import { createElement, setChildren } from '../core/dom.js';
import { formatCount } from '../core/format.js';
import { buildGet } from '../core/request.js';
import { buildHref } from '../core/router.js';
import { canWrite, session } from '../core/session.js';
import { createLinkButton } from '../components/controls.js';
import { createHeading } from '../components/heading.js';
import { Panel } from '../components/panel.js';
import { PHASES, isActive, createPhaseBadge, createProgressBar } from '../components/phase.js';
import { createEmptyState } from '../components/states.js';
import { createDefinitionList, createTable, defineTextColumn } from '../components/table.js';
import { createJobLink, createJobTable, createOutputLink } from './list.js';

const COLLECTIONS = { Catalogues: 'catalogues', Models: 'models', Chains: 'chains' };
const INACTIVE_PHASES = Object.keys(PHASES).filter((phase) => !isActive({ phase }));

function renderTotals(user, ...lists) {
  const tiles = Object.entries(COLLECTIONS).map(([title, collection], i) => [
    createElement('a', { href: buildHref(collection) }, title),
    formatCount(lists[i].count),
  ]);
  return createDefinitionList([...tiles, ['Storage', formatStorageUsage(user)]], 'metrics');
}

/* Progress changes several times a second and recreating the links would drop keyboard focus, so
 * only `progressCells` are updated. */
function renderActiveJobs(jobs, progressCells) {
  if (jobs.length === 0) {
    return createEmptyState('Nothing is running', 'Jobs appear here when they are submitted.');
  }
  return createTable(
    [
      defineTextColumn('Job', createJobLink),
      defineTextColumn('Output', createOutputLink),
      defineTextColumn('Phase', createPhaseBadge),
      defineTextColumn('Progress', (job) => progressCells[jobs.indexOf(job)]),
    ],
    jobs,
  );
}

function renderRecentJobs({ results }) {
  if (results.length > 0) return createJobTable(results);
  return createEmptyState(
    'No jobs yet',
    'Start by ',
    createElement('a', { href: buildHref('catalogues') }, 'adding a catalogue'),
    '.',
  );
}

export function renderOverview(view) {
  const totalsPanel = new Panel(view);
  const recentPanel = new Panel(view, 'Recently finished');
  let rendered = {};
  const activePanel = new Panel(view, 'Running and queued').subscribeToUpdates(
    buildGet('events'),
    ({ jobs }) => {
      const key = jobs.map((job) => job.id + job.phase).join();
      if (key !== rendered.key) {
        const lists = Object.values(COLLECTIONS).map((collection) =>
          buildGet(collection, { limit: 1 }),
        );
        totalsPanel.loadContent([buildGet('me'), ...lists], renderTotals);
        recentPanel.loadContent(
          buildGet('jobs', { phase: INACTIVE_PHASES, limit: 8 }),
          renderRecentJobs,
        );
        const progressCells = jobs.map(() => createElement('div'));
        rendered = { key, progressCells, content: renderActiveJobs(jobs, progressCells) };
      }
      jobs.forEach((job, i) =>
        setChildren(rendered.progressCells[i], createProgressBar(job.progress, job.stage)),
      );
      return rendered.content;
    },
  );
  return [
    createHeading(
      'Overview',
      `Signed in as ${session.user.name}`,
      canWrite() && [
        createLinkButton('Train a model', buildHref('new/models')),
        createLinkButton('Start a chain', buildHref('new/chains')),
      ],
    ),
    totalsPanel.element,
    activePanel.element,
    recentPanel.element,
  ];
}
