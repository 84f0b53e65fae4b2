/* Buttons and inputs. An input's `name` is its key in the result of readValues. */
import { createElement } from '../core/dom.js';
import { createErrorMessage } from './states.js';

const TOAST_DURATION_MS = 8000;

function showErrorToast(error) {
  const toast = document.body.appendChild(
    createElement('div.toast', createErrorMessage(error.message)),
  );
  setTimeout(() => toast.remove(), TOAST_DURATION_MS);
}

/* Runs `action` unless `element` is already busy, and passes any error to `onError`. */
export async function runAction(element, action, onError = showErrorToast) {
  if (element.hasAttribute('aria-busy')) return;
  element.setAttribute('aria-busy', 'true');
  try {
    await action();
  } catch (error) {
    onError(error);
  }
  element.removeAttribute('aria-busy');
}

export function createButton(label, action, style = 'plain', attributes = {}) {
  const onclick = (event) => runAction(event.currentTarget, action);
  return createElement(`button.button.${style}`, { type: 'button', onclick, ...attributes }, label);
}

export const createLinkButton = (label, href, style = 'plain') =>
  createElement(`a.button.${style}`, { href }, label);

export function createField(label, control, hint) {
  return createElement(
    'div.field',
    createElement('label', createElement('span', label), control),
    hint && createElement('small', hint),
  );
}

export function createTextInput(name, attributes = {}) {
  return createElement('input', { name, autocomplete: 'off', spellcheck: 'false', ...attributes });
}

export const createNumberInput = (name, attributes = {}) =>
  createElement('input', { name, type: 'number', step: 'any', ...attributes });

export const createIntegerInput = (name, attributes = {}) =>
  createNumberInput(name, { step: 1, min: 0, ...attributes });

/* Each of `choices` is a value or [value, label]. */
export function createSelect(name, choices, selected) {
  return createElement(
    'select',
    { name },
    choices.map((choice) => {
      const [value, label = value] = [choice].flat();
      return createElement(
        'option',
        { value, selected: String(value) === String(selected) },
        label,
      );
    }),
  );
}

export function createCheckbox(name, label, checked = false) {
  return createElement(
    'label.check',
    createElement('input', { type: 'checkbox', name, checked }),
    label,
  );
}

/* Its value is the array of checked choices. */
export function createCheckboxList(name, legend, choices, selected = []) {
  const checkboxes = choices.map((value) =>
    createElement(
      'label.check',
      createElement('input', { type: 'checkbox', value, checked: selected.includes(value) }),
      value,
    ),
  );
  return createElement(
    'fieldset.check-list',
    { name },
    createElement('legend', legend),
    createElement('div', checkboxes),
  );
}

function getControlValue(control) {
  if (control.type === 'checkbox') return control.checked;
  if (control.type === 'fieldset') {
    return [...control.querySelectorAll(':checked')].map((checkbox) => checkbox.value);
  }
  if (control.value === '') return undefined;
  return ['number', 'range'].includes(control.type) ? control.valueAsNumber : control.value;
}

/* Returns the values of the named, enabled controls in `element`; undefined for an empty input. */
export function readValues(element) {
  const controls = [...element.querySelectorAll('[name]:enabled')];
  return Object.fromEntries(controls.map((control) => [control.name, getControlValue(control)]));
}

/* A checkbox initialised from the URL query parameter `name`, or else from `defaultValue`. */
export function createQueryCheckbox(view, name, label, defaultValue) {
  return createCheckbox(name, label, String(view.query[name] ?? defaultValue) === 'true');
}

/* A row of `controls` whose values are stored in the URL query. */
export function createToolbar(view, controls, onChange) {
  const handleChange = ({ target }) => {
    view.updateQuery({ [target.name]: getControlValue(target) });
    onChange(target.name);
  };
  // Text entries apply on `change`; other controls apply on `input`.
  const isTextEntry = ({ target }) => ['text', 'number'].includes(target.type);
  return createElement(
    'div.toolbar',
    {
      oninput: (event) => isTextEntry(event) || handleChange(event),
      onchange: (event) => isTextEntry(event) && handleChange(event),
    },
    controls,
  );
}
