/* Maps the URL fragment, such as #/models/m/relations?x=M200, to a view.
 *
 * A view function returns its elements, or a promise of them. Its argument has:
 *
 *     parameters    the values of the pattern's :names
 *     query         the fragment's query, as an object
 *     updateQuery   merges values into that query, so the URL reproduces the view
 *     signal        aborted when the user navigates away */
import { createErrorState, createLoadingState } from '../components/states.js';
import { createElement, setChildren } from './dom.js';
import { joinWithDots } from './format.js';
import { formatQueryString } from './request.js';
import { clearWarnings } from './warnings.js';

/* Debounces history.replaceState, which Safari rate-limits below a slider's event rate. */
const URL_UPDATE_DELAY_MS = 300;

let routes = [];
let outlet = null;
let viewController = new AbortController();

export const buildHref = (target, query) => `#/${target}${formatQueryString(query)}`;

export function navigateTo(target, query) {
  location.hash = buildHref(target, query);
}

function matchRoute(pattern, segments) {
  const patternSegments = pattern.split('/');
  const matchesSegment = (part, i) => (part.startsWith(':') ? segments[i] : part === segments[i]);
  if (patternSegments.length !== segments.length || !patternSegments.every(matchesSegment))
    return null;
  return Object.fromEntries(patternSegments.map((part, i) => [part.slice(1), segments[i]]));
}

function createView(url, parameters, signal) {
  const query = Object.fromEntries(url.searchParams);
  let timer = 0;
  signal.addEventListener('abort', () => clearTimeout(timer));
  const writeUrl = () => history.replaceState(null, '', buildHref(url.pathname.slice(1), query));
  const updateQuery = (values) => {
    Object.assign(query, values);
    clearTimeout(timer);
    timer = setTimeout(writeUrl, URL_UPDATE_DELAY_MS);
  };
  return { parameters, query, updateQuery, signal };
}

function renderRoute(signal) {
  const url = new URL(location.hash.slice(1), location.origin);
  const segments = url.pathname.slice(1).split('/').map(decodeURIComponent);
  for (const [pattern, view] of routes) {
    const parameters = matchRoute(pattern, segments);
    if (parameters) return view(createView(url, parameters, signal));
  }
  throw new Error(`No page matches the path ${url.pathname}.`);
}

/* Focuses the new view, or its current tab if `wasOnTab`. */
function showView(content, wasOnTab) {
  setChildren(outlet, content).inert = false;
  document.title = joinWithDots(outlet.querySelector('h1')?.textContent, 'cosmod');
  const tab = wasOnTab && outlet.querySelector('.tabs [aria-current]');
  (tab || outlet).focus({ preventScroll: true });
}

/* Renders the view for the current URL. The previous view stays, inert, until it is ready. */
export async function reloadView() {
  viewController.abort();
  const { signal } = (viewController = new AbortController());
  const wasOnTab = document.activeElement.matches('.tabs a');
  outlet.inert = true;
  let content = null;
  try {
    content = await renderRoute(signal);
  } catch (error) {
    content = createElement('section.card', createErrorState(error, reloadView));
  }
  if (!signal.aborted) showView(content, wasOnTab);
}

/* `routeTable` holds [pattern, view function] pairs. */
export function startRouter(routeTable, element) {
  routes = routeTable;
  outlet = setChildren(element, createLoadingState());
  addEventListener('hashchange', () => {
    clearWarnings();
    reloadView().then(() => scrollTo(0, 0));
  });
  reloadView();
}
