import { createElement } from '../core/dom.js';

/* The title, summary and action buttons of a view. */
export function createHeading(title, summary, ...actions) {
  return createElement(
    'div.heading',
    createElement('div', createElement('h1', title), createElement('p', summary)),
    createElement('div.actions', actions),
  );
}
