/* Forms that send one request, on a page or in a dialog. */
import { sendRequest } from '../core/api.js';
import { createElement, setChildren } from '../core/dom.js';
import { encodePath } from '../core/request.js';
import { navigateTo } from '../core/router.js';
import { createButton, createCheckbox, runAction, readValues } from './controls.js';
import { createCurlDetails } from './curl.js';
import { createErrorMessage } from './states.js';

export const createFieldRow = (...fields) => createElement('div.fields', fields);

export const createAdvancedOptions = (...content) =>
  createElement('details.more', createElement('summary', 'More options'), content);

/* Marks and reveals the control for the request field `field`, such as "box.mesh", which is the
 * control named by its last component. Clears the mark from all other controls. */
function markInvalidField(form, field) {
  const name = field?.split('.').at(-1);
  for (const control of form.querySelectorAll('[name]')) {
    const isInvalid = control.name === name && control.matches(':enabled');
    control.ariaInvalid = isInvalid ? 'true' : null;
    if (isInvalid) control.closest('details')?.setAttribute('open', '');
  }
}

/* `buildRequest` maps the field values to a request, and `onSuccess` receives the response.
 * The optional `invalidField` names a request field to mark initially. */
export function createForm(options) {
  const {
    fields,
    submit,
    style = 'primary',
    buildRequest,
    transport = sendRequest,
    onSuccess,
    onCancel,
  } = options;
  const curl = createCurlDetails();
  const message = createElement('div');
  const element = createElement(
    'form',
    fields,
    message,
    createElement(
      'div.actions',
      createElement(`button.button.${style}`, submit),
      onCancel && createButton('Cancel', onCancel),
    ),
    curl.element,
  );
  const getRequest = () => buildRequest(readValues(element));
  const showError = (error) => {
    setChildren(message, createErrorMessage(error.message));
    markInvalidField(element, error.field);
  };
  const updateCurlPreview = () => {
    try {
      curl.show(getRequest());
    } catch {
      curl.show(); // Incomplete input; the error is shown on submit.
    }
  };
  element.addEventListener('input', updateCurlPreview);
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    setChildren(message);
    markInvalidField(element, null);
    runAction(element, async () => onSuccess(await transport(getRequest())), showError);
  });
  updateCurlPreview();
  markInvalidField(element, options.invalidField);
  return element;
}

/* `createContent` receives a function that closes the dialog. */
export function openDialog(title, createContent) {
  const dialog = createElement('dialog', { 'aria-label': title, onclose: () => dialog.remove() });
  setChildren(
    dialog,
    createElement('h2', title),
    createContent(() => dialog.close()),
  );
  addEventListener('hashchange', () => dialog.close(), { once: true });
  document.body.appendChild(dialog).showModal();
}

export function openForm(title, options) {
  openDialog(title, (closeDialog) =>
    createForm({
      ...options,
      onCancel: closeDialog,
      onSuccess: (response) => {
        closeDialog();
        return options.onSuccess(response);
      },
    }),
  );
}

/* A button that asks for confirmation before it sends an irreversible `request`. */
export function createConfirmButton(
  label,
  { confirmationMessage, description, request, onSuccess },
) {
  const openConfirmation = () =>
    openForm(confirmationMessage, {
      fields: createElement('p', description),
      submit: label,
      style: 'danger',
      buildRequest: () => request,
      onSuccess,
    });
  return createButton(label, openConfirmation);
}

/* The `onSuccess` callback of a form that submits a job. */
export const navigateToJob = (job) => navigateTo(encodePath`jobs/${job.id}`);

export const createReplaceCheckbox = (kind) =>
  createCheckbox('replace', `Replace a ${kind} of this name`);

export const pickKeys = (values, ...keys) =>
  Object.fromEntries(keys.map((key) => [key, values[key]]));
