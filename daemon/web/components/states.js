/* Placeholders for loading, empty and error states. */
import { createElement } from '../core/dom.js';
import { capitaliseText } from '../core/format.js';

export const createLoadingState = () =>
  createElement('p.state.loading', { role: 'status' }, 'Loading…');

export function createEmptyState(title, ...hint) {
  return createElement(
    'div.state',
    createElement('strong', title),
    hint.length > 0 && createElement('p', hint),
  );
}

export const createErrorMessage = (message) =>
  createElement('p.note.bad', { role: 'alert' }, capitaliseText(message));

export function createErrorState(error, onRetry) {
  return createElement(
    'div.state',
    createErrorMessage(error.message),
    createElement('button.button', { type: 'button', onclick: onRetry }, 'Try again'),
  );
}
