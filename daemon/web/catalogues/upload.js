/* File upload by drag and drop or file picker. An upload continues after navigation. */
import { uploadFile } from '../core/api.js';
import { createElement, setChildren } from '../core/dom.js';
import { formatBytes, formatQuantity } from '../core/format.js';
import { encodePath } from '../core/request.js';
import {
  createButton,
  createField,
  createIntegerInput,
  createSelect,
  createTextInput,
} from '../components/controls.js';
import { createCurlDetails } from '../components/curl.js';
import { createFieldRow, openForm, createReplaceCheckbox } from '../components/form.js';
import { createIcon } from '../components/icons.js';
import { createCard } from '../components/panel.js';
import { createProgressBar } from '../components/phase.js';
import { createResourceLink } from '../components/resource.js';
import { createErrorMessage } from '../components/states.js';

const DETECT_CHOICE = ['', 'Detect'];

const uploadList = createElement('div.transfers', { 'aria-live': 'polite' });
let onStored = null;

/* Returns the file name without extensions, restricted to the characters valid in a name. */
function getDefaultName(file) {
  const stem = file.name.replace(/(\.[a-z]\w*)?(\.gz)?$/i, '');
  return (
    stem
      .replace(/[^\w.-]+/g, '_')
      .replace(/^[.-]+/, '')
      .slice(0, 60) || 'catalogue'
  );
}

function buildUploadRequest(file, values = {}) {
  const { name = getDefaultName(file), replace, header, headerLine, missing, ...options } = values;
  const query = {
    replace: replace || undefined,
    header: headerLine ?? header,
    missing: new Set(missing?.trim().split(/\s+/)),
    ...options,
  };
  return { method: 'PUT', path: encodePath`catalogues/${name}`, query, file };
}

function openOptionsForm(file, row, invalidField) {
  openForm(`Upload ${file.name}`, {
    fields: [
      createField('Name', createTextInput('name', { value: getDefaultName(file), required: true })),
      createFieldRow(
        createField('HDF5 group', createTextInput('group')),
        createField(
          'Delimiter',
          createSelect('delimiter', [DETECT_CHOICE, 'comma', 'tab', 'semicolon', 'space', 'pipe']),
        ),
        createField('Decimal mark', createSelect('decimal', [DETECT_CHOICE, 'point', 'comma'])),
        createField(
          'Header',
          createSelect('header', [DETECT_CHOICE, [true, 'present'], [false, 'absent']]),
        ),
        createField('Line of the names', createIntegerInput('headerLine')),
        createField('Quoted numbers', createSelect('quoted', [DETECT_CHOICE, 'text', 'number'])),
        createField('Missing values', createTextInput('missing', { placeholder: '-99 99' })),
        createField('Lines to skip', createIntegerInput('skip')),
      ),
      createReplaceCheckbox('catalogue'),
    ],
    invalidField,
    submit: 'Upload',
    buildRequest: (values) => buildUploadRequest(file, values),
    transport: (request) => request,
    onSuccess: (request) => runUpload(request, row),
  });
}

async function runUpload(request, row) {
  const { file } = request;
  const abortController = new AbortController();
  const showStatus = (...content) => setChildren(row, createElement('strong', file.name), content);
  const progress = createElement('div');
  const onProgress = (fraction) =>
    setChildren(
      progress,
      createProgressBar(
        fraction,
        fraction < 1
          ? `${formatBytes(fraction * file.size)} of ${formatBytes(file.size)}`
          : 'Reading the file',
      ),
    );
  onProgress(0);
  showStatus(
    progress,
    createButton('Cancel', () => abortController.abort()),
  );
  try {
    const catalogue = await uploadFile(request, onProgress, abortController.signal);
    showStatus(
      createElement(
        'p',
        `${formatQuantity(catalogue.rows, 'row')} stored as `,
        createResourceLink('catalogue', catalogue.name),
      ),
      createButton('Dismiss', () => row.remove()),
    );
    onStored();
  } catch (error) {
    showStatus(
      createElement('div', createErrorMessage(error.message)),
      createButton('Options', () => openOptionsForm(file, row, error.field)),
      createButton('Dismiss', () => row.remove()),
    );
  }
}

function createDropZone(onFiles) {
  const handleFileInput = ({ target }) => {
    onFiles([...target.files]);
    target.value = '';
  };
  const handleDrag = (event) => {
    event.preventDefault();
    event.currentTarget.classList.toggle('dragging', event.type === 'dragover');
    if (event.type === 'drop') onFiles([...event.dataTransfer.files]);
  };
  return createElement(
    'label.drop-zone',
    { ondragover: handleDrag, ondragleave: handleDrag, ondrop: handleDrag },
    createIcon('Upload'),
    createElement('span', 'Drop files here, or choose them'),
    createElement('small', 'CSV and other text, FITS, HDF5, VOTable, npy or JSON, gzipped or not'),
    createElement('input.visually-hidden', {
      type: 'file',
      multiple: true,
      onchange: handleFileInput,
    }),
  );
}

export function createUploadCard(onUploaded) {
  onStored = onUploaded;
  const curl = createCurlDetails();
  curl.show(buildUploadRequest({ name: 'haloes.csv' }));
  const startUploads = (files) => {
    const requests = files.map((file) => buildUploadRequest(file));
    curl.show(...requests);
    requests.forEach((request) => runUpload(request, uploadList.appendChild(createElement('div'))));
  };
  return createCard(null, createDropZone(startUploads), uploadList, curl.element);
}
