import { createElement, setChildren } from '../core/dom.js';
import { buildGet, buildPut } from '../core/request.js';
import { canChange } from '../core/session.js';
import { createCheckboxList, createCheckbox } from '../components/controls.js';
import { createForm } from '../components/form.js';
import { createLoadedPanel } from '../components/panel.js';

const ALL_USERS = '*';

function describeAccess({ owner }, readers) {
  if (readers.includes(ALL_USERS)) return 'Every user can read this.';
  return readers.length ? `Shared by ${owner} with ${readers.join(', ')}.` : `Private to ${owner}.`;
}

function createSharingForm(resource, readers, users, onSaved) {
  const otherUsers = users.map((user) => user.name).filter((name) => name !== resource.owner);
  return createForm({
    fields: [
      createCheckbox('allUsers', 'Every user, present and future', readers.includes(ALL_USERS)),
      otherUsers.length > 0 && createCheckboxList('names', 'These users', otherUsers, readers),
      createElement(
        'p.caption',
        `Readers refer to it as ${resource.owner}:${resource.name}. Access is read-only.`,
      ),
    ],
    submit: 'Save',
    buildRequest: ({ allUsers, names = [] }) =>
      buildPut(`${resource.path}/access`, { readers: allUsers ? [ALL_USERS, ...names] : names }),
    onSuccess: onSaved,
  });
}

export function renderSharingTab(view, resource) {
  const requests = [buildGet(`${resource.path}/access`), buildGet('users', { limit: 10000 })];
  const status = createElement('p', { role: 'status' });
  const updateStatus = ({ readers }) => setChildren(status, describeAccess(resource, readers));
  return createLoadedPanel(view, 'Who can read it', requests, (access, users) => [
    updateStatus(access),
    canChange(resource) && createSharingForm(resource, access.readers, users.results, updateStatus),
  ]);
}
