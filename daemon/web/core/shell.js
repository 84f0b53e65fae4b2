/* The application shell around every view: navigation, theme switch and sign-out button. */
import { createButton } from '../components/controls.js';
import { createLogo, createIcon } from '../components/icons.js';
import { createElement } from './dom.js';
import { buildHref } from './router.js';
import { session, signOut } from './session.js';
import { switchTheme } from './theme.js';
import { warningList } from './warnings.js';

const SECTIONS = [
  { path: '', title: 'Overview' },
  { path: 'catalogues', title: 'Catalogues' },
  { path: 'models', title: 'Models' },
  { path: 'chains', title: 'Chains' },
  { path: 'jobs', title: 'Jobs' },
  { path: 'tokens', title: 'Tokens' },
  { path: 'users', title: 'Users', isAdminOnly: true },
];

function createNavigation() {
  const sections = SECTIONS.filter((section) => session.user.admin || !section.isAdminOnly);
  const links = sections.map(({ path, title }) =>
    createElement('a', { href: buildHref(path) }, createIcon(title), title),
  );
  const markCurrentLink = () => {
    const currentSection = location.hash.replace(/^#\/(new\/)?/, '').split(/[/?]/)[0];
    links.forEach((link, i) => {
      link.ariaCurrent = sections[i].path === currentSection ? 'page' : null;
    });
  };
  addEventListener('hashchange', markCurrentLink);
  markCurrentLink();
  return createElement('nav', { 'aria-label': 'Sections' }, links);
}

function createAccountMenu() {
  const { name, read_only: readOnly } = session.user;
  const createIconButton = (title, action) =>
    createButton(createIcon(title), action, 'quiet', { title, 'aria-label': title });
  return createElement(
    'div.account',
    createElement('span', name, readOnly && createElement('small', 'read-only')),
    createIconButton('Switch theme', switchTheme),
    createIconButton('Sign out', signOut),
  );
}

export function createShell(main) {
  return [
    createButton('Skip to the content', () => main.focus(), 'skip'),
    createElement(
      'header.sidebar',
      createElement('a.brand', { href: buildHref('') }, createLogo()),
      createNavigation(),
      createAccountMenu(),
    ),
    createElement('div.content', main, warningList),
  ];
}
