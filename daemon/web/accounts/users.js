import { formatBytes, formatCount, formatDate } from '../core/format.js';
import { buildGet, buildPatch, encodePath, buildPost, buildDelete } from '../core/request.js';
import { buildHref, reloadView } from '../core/router.js';
import { canWrite, session } from '../core/session.js';
import {
  createButton,
  createCheckbox,
  createField,
  createIntegerInput,
  createLinkButton,
  createNumberInput,
  createTextInput,
} from '../components/controls.js';
import { createConfirmButton, createFieldRow, openForm } from '../components/form.js';
import { createHeading } from '../components/heading.js';
import { createLoadedPanel } from '../components/panel.js';
import { createBadge } from '../components/phase.js';
import {
  defineActionColumn,
  defineNumberColumn,
  createTable,
  defineTextColumn,
} from '../components/table.js';
import { showNewToken } from './tokens.js';

const GIBIBYTE = 2 ** 30;

export function formatStorageUsage({ storage_used: used, storage_quota: quota }) {
  return quota ? `${formatBytes(used)} of ${formatBytes(quota)}` : formatBytes(used);
}

function openNewUserForm() {
  openForm('New user', {
    fields: [
      createField('Name', createTextInput('name', { required: true })),
      createCheckbox('admin', 'Administrator'),
    ],
    submit: 'Create',
    buildRequest: (values) => buildPost('users', values),
    onSuccess: showNewToken,
  });
}

/* Sends only the changed fields, so an unset quota continues to follow the server default. */
function openEditUserForm(user) {
  const gibibytes = user.storage_quota && user.storage_quota / GIBIBYTE;
  const getChangedFields = ({ storage_quota: quota, ...rest }) =>
    Object.fromEntries(
      Object.entries({ ...rest, storage_quota: quota && Math.round(quota * GIBIBYTE) })
        .map(([key, value]) => [key, value ?? null])
        .filter(([key, value]) => value !== user[key]),
    );
  openForm(`Edit ${user.name}`, {
    fields: [
      createFieldRow(
        createField(
          'Storage, GiB',
          createNumberInput('storage_quota', { value: gibibytes, min: 0 }),
          'Empty for the server’s default.',
        ),
        createField('Queued jobs', createIntegerInput('job_quota', { value: user.job_quota })),
        createField(
          'Unix uid',
          createIntegerInput('uid', { value: user.uid }),
          'Authenticates on the Unix socket.',
        ),
      ),
      createCheckbox('admin', 'Administrator', user.admin),
      createCheckbox('disabled', 'Disabled', user.disabled),
    ],
    submit: 'Save',
    buildRequest: (values) => buildPatch(encodePath`users/${user.name}`, getChangedFields(values)),
    onSuccess: reloadView,
  });
}

const createUserActions = (user) => [
  createLinkButton('Tokens', buildHref('tokens', { user: user.name })),
  canWrite() && createButton('Edit', () => openEditUserForm(user)),
  canWrite() &&
    createConfirmButton('Delete', {
      confirmationMessage: `Delete ${user.name}?`,
      description: 'Their tokens stop working. A user who still owns data can only be disabled.',
      request: buildDelete(encodePath`users/${user.name}`),
      onSuccess: reloadView,
    }),
];

const renderUserTable = ({ results }) =>
  createTable(
    [
      defineTextColumn('Name', (user) => user.name),
      defineTextColumn('Role', (user) => [
        user.admin ? createBadge('Administrator', 'active') : createBadge('User'),
        user.disabled && createBadge('Disabled', 'warning'),
      ]),
      defineNumberColumn('Storage', formatStorageUsage),
      defineNumberColumn('Job limit', (user) => formatCount(user.job_quota)),
      defineTextColumn('Created', (user) => formatDate(user.created)),
      defineActionColumn(createUserActions),
    ],
    results,
  );

export function renderUsersView(view) {
  if (!session.user.admin) throw new Error('Only an administrator may manage users.');
  return [
    createHeading(
      'Users',
      'Everything that a user stores is private until they share it.',
      canWrite() && createButton('New user', openNewUserForm, 'primary'),
    ),
    createLoadedPanel(view, null, buildGet('users', { limit: 10000 }), renderUserTable),
  ];
}
