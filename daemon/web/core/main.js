/* Entry point and route table of the dashboard. */
import { renderSignInView } from '../accounts/sign-in.js';
import { renderTokensView } from '../accounts/tokens.js';
import { renderUsersView } from '../accounts/users.js';
import { CATALOGUE_ROUTES } from '../catalogues/routes.js';
import { CHAIN_ROUTES } from '../chains/routes.js';
import { renderJobView } from '../jobs/job.js';
import { renderJobListView } from '../jobs/list.js';
import { renderOverview } from '../jobs/overview.js';
import { MODEL_ROUTES } from '../models/routes.js';
import { sendRequest } from './api.js';
import { createElement, setChildren } from './dom.js';
import { buildGet } from './request.js';
import { startRouter } from './router.js';
import { session } from './session.js';
import { createShell } from './shell.js';
import { initTheme } from './theme.js';

const ROUTES = [
  ['', renderOverview],
  ...CATALOGUE_ROUTES,
  ...MODEL_ROUTES,
  ...CHAIN_ROUTES,
  ['jobs', renderJobListView],
  ['jobs/:id', renderJobView],
  ['tokens', renderTokensView],
  ['users', renderUsersView],
];

function startSession(user) {
  session.user = user;
  const main = createElement('main', { tabindex: -1 });
  setChildren(document.body, createShell(main));
  startRouter(ROUTES, main);
}

const showSignIn = (error) => setChildren(document.body, renderSignInView(startSession, error));

initTheme();
if (session.token) sendRequest(buildGet('me')).then(startSession, showSignIn);
else showSignIn();
