import { createElement } from '../core/dom.js';
import { formatDate } from '../core/format.js';
import { buildGet, encodePath, buildPost, buildDelete } from '../core/request.js';
import { reloadView } from '../core/router.js';
import { canWrite } from '../core/session.js';
import {
  createButton,
  createCheckbox,
  createField,
  createTextInput,
} from '../components/controls.js';
import { createCopyBlock } from '../components/curl.js';
import { createConfirmButton, openDialog, openForm } from '../components/form.js';
import { createHeading } from '../components/heading.js';
import { createLoadedPanel } from '../components/panel.js';
import { createBadge } from '../components/phase.js';
import { createEmptyState } from '../components/states.js';
import { defineActionColumn, createTable, defineTextColumn } from '../components/table.js';

export async function showNewToken({ token }) {
  await reloadView();
  openDialog('The new token', (closeDialog) => [
    createElement('p', 'Copy it now. The server keeps only a hash, and cannot show it again.'),
    createCopyBlock(createElement('code', token)),
    createElement('div.actions', createButton('Done', closeDialog, 'primary')),
  ]);
}

function openTokenForm(user) {
  openForm('New token', {
    fields: [
      createField(
        'Label',
        createTextInput('label'),
        'Where it will be used, such as “laptop” or “Grafana”.',
      ),
      createCheckbox('read_only', 'Read-only'),
    ],
    submit: 'Create',
    buildRequest: (values) => buildPost('tokens', { ...values, user }),
    onSuccess: showNewToken,
  });
}

const createRevokeButton = (token) =>
  createConfirmButton('Revoke', {
    confirmationMessage: `Revoke token ${token.id}?`,
    description: 'Every client that uses this token loses access immediately, including this page.',
    request: buildDelete(encodePath`tokens/${token.id}`),
    onSuccess: reloadView,
  });

function renderTokenTable({ results }) {
  if (results.length === 0) return createEmptyState('No tokens');
  return createTable(
    [
      defineTextColumn('Token', (token) => token.id),
      defineTextColumn('Label', (token) => token.label),
      defineTextColumn('Access', (token) =>
        createBadge(token.read_only ? 'Read-only' : 'Read and write'),
      ),
      defineTextColumn('Created', (token) => formatDate(token.created)),
      canWrite() && defineActionColumn(createRevokeButton),
    ],
    results,
  );
}

export function renderTokensView(view) {
  const { user } = view.query;
  return [
    createHeading(
      user ? `Tokens of ${user}` : 'Tokens',
      'Create one token per script or machine, so that each can be revoked separately.',
      canWrite() && createButton('New token', () => openTokenForm(user), 'primary'),
    ),
    createLoadedPanel(view, null, buildGet('tokens', { user }), renderTokenTable),
  ];
}
