/* Displays the curl commands equivalent to a panel's or form's requests. */
import { createElement } from '../core/dom.js';
import { formatCurlCommand } from '../core/request.js';
import { createButton } from './controls.js';

/* The Copy button is omitted outside a secure context, where there is no clipboard API. */
export function createCopyBlock(code) {
  const copyText = () => navigator.clipboard.writeText(code.textContent);
  return createElement(
    'div.copyable',
    createElement('pre', code),
    isSecureContext && createButton('Copy', copyText, 'quiet'),
  );
}

export function createCurlDetails() {
  const code = createElement('code');
  const element = createElement(
    'details.curl',
    { hidden: true },
    createElement('summary', 'curl'),
    createCopyBlock(code),
  );
  const showRequests = (...requests) => {
    code.textContent = requests.map(formatCurlCommand).join('\n\n');
    element.hidden = requests.length === 0;
  };
  return { element, show: showRequests };
}
