/* Displays the server's warnings. Every response and event passes through recordWarnings. */
import { createElement, setChildren } from './dom.js';
import { capitaliseText } from './format.js';

/* Routes that return the state of the job or chain in their parent path. */
const STATE_ROUTE = /^((?:jobs|chains)\/[^/]+)\/(?:events|pause|resume|extend|cancel)$/;
const SUBMISSION_PATHS = ['jobs', 'chains'];

/* Maps a request path to the messages of its latest response. */
const messagesByPath = new Map();

export const warningList = createElement('div.warnings', { 'aria-live': 'polite' });

function renderWarnings() {
  const messages = [...new Set([...messagesByPath.values()].flat())];
  const oldElements = [...warningList.children];
  setChildren(
    warningList,
    messages.map(
      (message) =>
        oldElements.find((element) => element.textContent === message) ??
        createElement('p.note.warning', message),
    ),
  );
}

/* Replaces the warnings for `request.path`. The `warnings` of `body` take precedence over
 * `header`, the value of Cosmod-Warnings, because the header has a size limit. */
export function recordWarnings(request, body, header) {
  const warnings = [body?.warnings, body?.result?.warnings].filter(Array.isArray).flat();
  if (warnings.length === 0 && header) warnings.push(...JSON.parse(header));
  const messages = warnings.map(({ message }) =>
    request.file ? `${request.file.name}: ${message}` : capitaliseText(message),
  );
  messagesByPath.set(request.path.replace(STATE_ROUTE, '$1'), messages);
  renderWarnings();
}

/* Called on navigation. Submitting a job or chain navigates to its page, so the warnings of the
 * submission are kept for one more view. */
export function clearWarnings() {
  const submitted = SUBMISSION_PATHS.flatMap((path) => messagesByPath.get(path) ?? []);
  messagesByPath.clear();
  messagesByPath.set(null, submitted);
  renderWarnings();
}
