/* The page of one job: live progress, log, request and result. */
import { renderStudyResult } from '../chains/study.js';
import { sendRequest } from '../core/api.js';
import { createElement, setChildren } from '../core/dom.js';
import { capitaliseText, formatDate } from '../core/format.js';
import { buildGet, encodePath, buildPost, buildDelete } from '../core/request.js';
import { navigateTo, reloadView } from '../core/router.js';
import { canWrite } from '../core/session.js';
import { renderEvaluationResult } from '../models/evaluation.js';
import { renderMockResult } from '../models/mock.js';
import { createLinkButton } from '../components/controls.js';
import { createConfirmButton } from '../components/form.js';
import { createHeading } from '../components/heading.js';
import { Panel, createCard } from '../components/panel.js';
import {
  isActive,
  createPhaseBadge,
  createProgressBar,
  listErrorProperties,
} from '../components/phase.js';
import { createEmptyState, createErrorMessage } from '../components/states.js';
import { createDefinitionList, createJsonBlock } from '../components/table.js';
import { getOutputHref, createOutputLink, formatRunTime } from './list.js';
import { renderPaperResult } from './paper.js';

/* Renderers of a job's `result`, or of its `status` while it runs, by job kind. */
const RESULT_RENDERERS = {
  evaluate: renderEvaluationResult,
  mock: renderMockResult,
  paper: renderPaperResult,
  study: renderStudyResult,
};

function createCancelButton(job) {
  return (
    canWrite() &&
    createConfirmButton('Stop', {
      confirmationMessage: `Stop ${job.kind} ${job.id}?`,
      description: 'Output that the job has not yet stored is discarded.',
      request: buildPost(encodePath`jobs/${job.id}/cancel`),
      onSuccess: reloadView,
    })
  );
}

const createDeleteButton = (job) =>
  canWrite() &&
  createConfirmButton('Delete', {
    confirmationMessage: `Delete ${job.kind} ${job.id}?`,
    description: 'The job’s record, log and result are deleted. Its output is kept.',
    request: buildDelete(encodePath`jobs/${job.id}`),
    onSuccess: () => navigateTo('jobs'),
  });

const renderJobStatus = (job) => [
  createDefinitionList([
    ['Phase', createPhaseBadge(job)],
    job.output && [capitaliseText(job.output.kind), createOutputLink(job)],
    ['Duration', formatRunTime(job)],
    ['Executor', job.executor],
    ...listErrorProperties(job),
  ]),
  isActive(job) && createProgressBar(job.progress, job.stage),
  job.error && createErrorMessage(job.error),
];

/* Appends only the new entries, which preserves the scroll position of `list`. */
function appendLogEntries(list, { results }) {
  for (const { time, message } of results.slice(list.childElementCount)) {
    list.append(
      createElement(
        'li',
        createElement('time', new Date(time).toLocaleTimeString()),
        createElement('span', message),
      ),
    );
  }
  return results.length > 0 ? list : createEmptyState('The log is empty');
}

/* Returns the elements that update while `job` runs. The view reloads when the job ends. */
function createLivePanels(view, job, jobPath) {
  const [statusPanel, logPanel] = [new Panel(view), new Panel(view, 'Log')];
  const [resultContainer, logList] = [
    createElement('div.stack'),
    createElement('ol.log', { tabindex: 0 }),
  ];
  let renderedJson = null;
  const render = (state) => {
    const result = state.result ?? state.status;
    if (result && JSON.stringify(result) !== renderedJson) {
      renderedJson = JSON.stringify(result);
      setChildren(resultContainer, RESULT_RENDERERS[job.kind]?.(view, result));
    }
    if (isActive(job) && !isActive(state)) reloadView();
    else
      logPanel.loadContent(buildGet(`${jobPath}/log`, { limit: 10000 }), (response) =>
        appendLogEntries(logList, response),
      );
    return renderJobStatus(state);
  };
  statusPanel.subscribeToUpdates(
    buildGet(`${jobPath}/events`),
    render,
    (state) => !isActive(state),
  );
  return [statusPanel.element, resultContainer, logPanel.element];
}

export async function renderJobView(view) {
  const jobPath = encodePath`jobs/${view.parameters.id}`;
  const job = await sendRequest(buildGet(jobPath), view.signal);
  return [
    createHeading(
      `${capitaliseText(job.kind)} ${job.id}`,
      `Submitted ${formatDate(job.created)}`,
      getOutputHref(job) &&
        createLinkButton(`Open the ${job.output.kind}`, getOutputHref(job), 'primary'),
      (isActive(job) ? createCancelButton : createDeleteButton)(job),
    ),
    createLivePanels(view, job, jobPath),
    createElement(
      'div.columns',
      createCard('Request', createJsonBlock(job.request)),
      job.result && createCard('Result', createJsonBlock(job.result)),
    ),
  ];
}
