import { createElement } from '../core/dom.js';
import { buildPost } from '../core/request.js';
import { createField, createIntegerInput, createTextInput } from '../components/controls.js';
import {
  createFieldRow,
  openForm,
  createReplaceCheckbox,
  navigateToJob,
} from '../components/form.js';

export function openSimulationForm() {
  openForm('Simulate a universe', {
    fields: [
      createElement(
        'p',
        'Synthetic haloes and galaxies in a periodic box of 400 Mpc/h, with their merger ' +
          'trees and the true density field.',
      ),
      createFieldRow(
        createField('Name', createTextInput('catalogue', { value: 'synthetic', required: true })),
        createField('Haloes', createIntegerInput('haloes', { value: 20000 })),
        createField('Seed', createIntegerInput('seed', { value: 1 })),
      ),
      createReplaceCheckbox('catalogue'),
    ],
    submit: 'Simulate',
    buildRequest: (values) => buildPost('jobs', { kind: 'simulate', ...values }),
    onSuccess: navigateToJob,
  });
}
