import { createFilterField } from '../catalogues/filter.js';
import { createElement } from '../core/dom.js';
import { buildPost } from '../core/request.js';
import {
  createCheckboxList,
  createField,
  createIntegerInput,
  createSelect,
  createTextInput,
} from '../components/controls.js';
import {
  createFieldRow,
  createForm,
  createAdvancedOptions,
  createReplaceCheckbox,
  navigateToJob,
} from '../components/form.js';
import { createCatalogueForm } from '../components/catalogue-form.js';
import { createHeading } from '../components/heading.js';
import { pluckValues } from '../plots/layers.js';

const LEARNERS = [
  ['', 'Mixture'],
  ['learnspn', 'Classic LearnSPN'],
];

function createTrainingForm(catalogue, name) {
  const names = pluckValues(catalogue.columns, 'name');
  const omitIfEmpty = (list) => (list.length > 0 ? list : undefined);
  return createForm({
    fields: [
      createFieldRow(
        createField(
          'Name of the model',
          createTextInput('model', { value: catalogue.name, required: true }),
        ),
      ),
      createCheckboxList('inputs', 'Inputs: the columns known for each halo', names),
      createCheckboxList('columns', 'Other columns to learn', names),
      createElement(
        'p.caption',
        'If no other column is selected, all columns except identifiers are learnt.',
      ),
      createAdvancedOptions(
        createFilterField(),
        createFieldRow(
          createField('Learner', createSelect('learner', LEARNERS)),
          createField('Row weights', createSelect('weights', [['', 'None'], ...names])),
          createField('Seed', createIntegerInput('seed', { placeholder: 0 })),
        ),
        createReplaceCheckbox('model'),
      ),
    ],
    submit: 'Train',
    buildRequest: ({ inputs, columns, ...rest }) =>
      buildPost('jobs', {
        kind: 'train',
        catalogue: name,
        inputs: omitIfEmpty(inputs),
        columns: omitIfEmpty(columns),
        ...rest,
      }),
    onSuccess: navigateToJob,
  });
}

export const renderNewModelView = async (view) => [
  createHeading(
    'Train a model',
    'One sum-product network learns the joint distribution of all the columns.',
  ),
  await createCatalogueForm(view, createTrainingForm),
];
