/* The forms that start a chain and an integrator study. */
import { encodePath, buildPost } from '../core/request.js';
import { navigateTo } from '../core/router.js';
import {
  createField,
  createIntegerInput,
  createSelect,
  createTextInput,
} from '../components/controls.js';
import {
  createFieldRow,
  createForm,
  createAdvancedOptions,
  pickKeys,
  createReplaceCheckbox,
  navigateToJob,
} from '../components/form.js';
import { createCatalogueForm } from '../components/catalogue-form.js';
import { createHeading } from '../components/heading.js';
import { createCosmologyFields, createDataFields, buildDataFields } from './data-fields.js';

const MODELS = [
  ['birth', 'BIRTH'],
  ['lognormal', 'Lognormal'],
];

function createChainForm(catalogue, name, catalogues) {
  const requestKeys = [
    'name',
    'model',
    'replicas',
    'samples',
    'keep',
    'target_ess',
    'seed',
    'replace',
  ];
  return createForm({
    fields: [
      createFieldRow(
        createField(
          'Name of the chain',
          createTextInput('name', { value: catalogue.name, required: true }),
        ),
        createField(
          'Model',
          createSelect('model', MODELS),
          'Only BIRTH reconstructs the Lagrangian positions.',
        ),
        createField('Draws for each replica', createIntegerInput('samples', { value: 200 })),
      ),
      createDataFields(catalogue, catalogues),
      createAdvancedOptions(
        createFieldRow(
          createField('Replicas', createIntegerInput('replicas', { placeholder: 2 })),
          createField('Stored samples', createIntegerInput('keep', { placeholder: 10 })),
          createField('Target ESS', createIntegerInput('target_ess')),
          createField('Seed', createIntegerInput('seed', { placeholder: 1 })),
        ),
        createCosmologyFields(catalogues),
        createReplaceCheckbox('chain'),
      ),
    ],
    submit: 'Start',
    buildRequest: (values) =>
      buildPost('chains', {
        catalogue: name,
        ...pickKeys(values, ...requestKeys),
        ...buildDataFields(values),
      }),
    onSuccess: (chain) => navigateTo(encodePath`chains/${chain.name}`),
  });
}

function parseNumberList(text) {
  const numbers = text
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(Number);
  if (!numbers.every(Number.isFinite)) throw new Error(`“${text}” is not a list of numbers.`);
  return numbers;
}

function createStudyForm(catalogue, name, catalogues) {
  return createForm({
    fields: [
      createFieldRow(
        createField(
          'Forward steps i',
          createTextInput('i', { value: '0, 1, 2, 3', required: true }),
          '0 is the plain leapfrog.',
        ),
        createField(
          'Step sizes',
          createTextInput('step', { value: '0.06, 0.12, 0.24', required: true }),
        ),
        createField('Draws to measure', createIntegerInput('samples', { value: 100 })),
      ),
      createDataFields(catalogue, catalogues),
      createAdvancedOptions(createCosmologyFields(catalogues)),
    ],
    submit: 'Start',
    buildRequest: (values) =>
      buildPost('jobs', {
        kind: 'study',
        catalogue: name,
        i: parseNumberList(values.i ?? ''),
        step: parseNumberList(values.step ?? ''),
        samples: values.samples,
        ...buildDataFields(values),
      }),
    onSuccess: navigateToJob,
  });
}

export const renderNewChainView = async (view) => [
  createHeading('Start a chain', 'The sampler tunes itself, and resumes after a restart.'),
  await createCatalogueForm(view, createChainForm),
];

export const renderNewStudyView = async (view) => [
  createHeading(
    'Compare integrators',
    'Runs each on the same lognormal posterior and initial state.',
  ),
  await createCatalogueForm(view, createStudyForm),
];
