/* Components shared by catalogues, models and chains: the list, the tabbed page and sharing. */
import { renderSharingTab } from '../accounts/sharing.js';
import { sendRequest } from '../core/api.js';
import { createElement } from '../core/dom.js';
import { formatBytes, capitaliseText, formatDate } from '../core/format.js';
import { buildGet, encodePath, buildDelete } from '../core/request.js';
import { buildHref, navigateTo } from '../core/router.js';
import { canChange, getQualifiedName } from '../core/session.js';
import { createConfirmButton } from './form.js';
import { createHeading } from './heading.js';
import { Panel } from './panel.js';
import { defineNumberColumn, paginatePanel, createTable, defineTextColumn } from './table.js';

/* `kind` is "catalogue", "model" or "chain". */
export const createResourceLink = (kind, name) =>
  createElement('a', { href: buildHref(encodePath`${kind}s/${name}`) }, name);

export async function fetchResourceNames(kind, signal) {
  const { results } = await sendRequest(buildGet(`${kind}s`, { limit: 10000 }), signal);
  return results.map(getQualifiedName);
}

/* Returns the panel's `element` and its `reloadList` function. */
export function createResourceList(view, kind, columns, emptyState) {
  const panel = new Panel(view);
  const allColumns = [
    defineTextColumn('Name', (resource) => createResourceLink(kind, getQualifiedName(resource))),
    ...columns,
    defineNumberColumn('Size', (resource) => formatBytes(resource.bytes)),
    defineNumberColumn('Created', (resource) => formatDate(resource.created)),
  ];
  const reloadList = paginatePanel(view, panel, {
    pageSize: 100,
    buildRequest: (range) => buildGet(`${kind}s`, range),
    render: (resources) => (resources.length ? createTable(allColumns, resources) : emptyState),
  });
  return { element: panel.element, reloadList };
}

function createDeleteButton(kind, resource) {
  return (
    canChange(resource) &&
    createConfirmButton('Delete', {
      confirmationMessage: `Delete the ${kind} ${resource.name}?`,
      description: 'This cannot be undone.',
      request: buildDelete(resource.path),
      onSuccess: () => navigateTo(`${kind}s`),
    })
  );
}

function createTabBar(resource, names, currentTab) {
  return createElement(
    'nav.tabs',
    { 'aria-label': 'Views' },
    names.map((name, i) =>
      createElement(
        'a',
        {
          href: buildHref(i === 0 ? resource.path : `${resource.path}/${name}`),
          'aria-current': name === currentTab && 'page',
        },
        capitaliseText(name),
      ),
    ),
  );
}

/* Returns the routes of one resource's page. Each of `tabs` receives the view and the resource,
 * with `path` added; `formatSummary` and `createActions` receive the resource. */
export function createResourceRoutes(kind, { tabs, formatSummary, createActions }) {
  const allTabs = { ...tabs, sharing: renderSharingTab };
  const names = Object.keys(allTabs);
  const createTabView = (tab) => async (view) => {
    const resourcePath = encodePath`${kind}s/${view.parameters.name}`;
    const resource = {
      ...(await sendRequest(buildGet(resourcePath), view.signal)),
      path: resourcePath,
    };
    return [
      createHeading(
        getQualifiedName(resource),
        formatSummary(resource),
        createActions(resource),
        createDeleteButton(kind, resource),
      ),
      createTabBar(resource, names, tab),
      await allTabs[tab](view, resource),
    ];
  };
  return names.map((tab, i) => [
    i === 0 ? `${kind}s/:name` : `${kind}s/:name/${tab}`,
    createTabView(tab),
  ]);
}
