/* The forms of the mock and evaluate jobs, which apply a model to a catalogue. */
import { createFilterField } from '../catalogues/filter.js';
import { sendRequest } from '../core/api.js';
import { createElement } from '../core/dom.js';
import { formatColumnLabel } from '../core/format.js';
import { buildGet, encodePath, buildPost } from '../core/request.js';
import { getQualifiedName } from '../core/session.js';
import {
  createCheckbox,
  createField,
  createIntegerInput,
  createNumberInput,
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
import { pluckValues } from '../plots/layers.js';
import { findColumn, getTrainingCatalogue } from './columns.js';

/* If `model` declares no inputs, every column is a candidate. */
const getInputCandidates = (model) =>
  model.columns.filter((column) => column.input || model.inputs.length === 0);

function createInputFields(model, catalogue) {
  const choices = [
    ['', 'Not used'],
    ...catalogue.columns.map((item) => [item.name, formatColumnLabel(item)]),
  ];
  const isSelectedByDefault = (column, i) => column.input || i === 0;
  return createElement(
    'fieldset.stack',
    createElement('legend', 'Evidence: the catalogue column for each model input'),
    getInputCandidates(model).map((column, i) =>
      createFieldRow(
        createField(
          formatColumnLabel(column),
          createSelect(`column${i}`, choices, isSelectedByDefault(column, i) ? column.name : ''),
        ),
        createField(
          'Multiplied by',
          createNumberInput(`scale${i}`, { placeholder: 'from the units, or 1' }),
        ),
        createCheckbox(`log${i}`, 'Values are log₁₀'),
      ),
    ),
  );
}

function readInputs(model, values) {
  const bindings = getInputCandidates(model).map(({ name }, i) => {
    const [column, scale, log10] = ['column', 'scale', 'log'].map((key) => values[key + i]);
    return [name, column && (scale || log10 ? { column, scale, log10 } : column)];
  });
  return Object.fromEntries(bindings.filter(([, binding]) => binding));
}

/* `jobOptions` has the job `kind`, the `submit` label, and extra `fields` with their `keys`. */
function createModelJobForm(model, catalogue, name, jobOptions) {
  return createForm({
    fields: [
      jobOptions.fields,
      createInputFields(model, catalogue),
      createAdvancedOptions(
        createFilterField(),
        createFieldRow(
          createField('h', createNumberInput('h'), 'For units that contain h.'),
          createField('Seed', createIntegerInput('seed', { placeholder: 0 })),
        ),
      ),
    ],
    submit: jobOptions.submit,
    buildRequest: (values) =>
      buildPost('jobs', {
        kind: jobOptions.kind,
        model: getQualifiedName(model),
        catalogue: name,
        inputs: readInputs(model, values),
        ...pickKeys(values, 'filter', 'h', 'seed', ...jobOptions.keys),
      }),
    onSuccess: navigateToJob,
  });
}

function createMockForm(model, catalogue, name) {
  const targetNames = pluckValues(
    model.columns.filter((column) => !column.input),
    'name',
  );
  const hasNameCollision = [...targetNames, 'flag'].some((item) => findColumn(catalogue, item));
  return createModelJobForm(model, catalogue, name, {
    kind: 'mock',
    submit: 'Make the mock',
    keys: ['output', 'prefix', 'replace'],
    fields: [
      createFieldRow(
        createField(
          'Name of the mock',
          createTextInput('output', { value: `${catalogue.name}_mock`, required: true }),
        ),
        createField(
          'Prefix for new columns',
          createTextInput('prefix', { value: hasNameCollision && 'mock_' }),
        ),
      ),
      createReplaceCheckbox('catalogue'),
    ],
  });
}

const createEvaluationForm = (model, catalogue, name) =>
  createModelJobForm(model, catalogue, name, { kind: 'evaluate', submit: 'Evaluate', keys: [] });

const defineModelJobView = (title, summary, createContent) => async (view) => {
  const model = await sendRequest(
    buildGet(encodePath`models/${view.parameters.name}`),
    view.signal,
  );
  return [
    createHeading(`${title} ${getQualifiedName(model)}`, summary),
    await createCatalogueForm(
      view,
      (...selection) => createContent(model, ...selection),
      getTrainingCatalogue(model),
    ),
  ];
};

export const renderMockView = defineModelJobView(
  'Make a mock with',
  'Each halo keeps its columns and gets one joint draw of the model’s other columns.',
  createMockForm,
);

export const renderEvaluateView = defineModelJobView(
  'Evaluate',
  'Choose rows that the model was not trained on, or the scores will be too high.',
  createEvaluationForm,
);
