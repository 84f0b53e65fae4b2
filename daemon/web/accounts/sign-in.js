import { createElement } from '../core/dom.js';
import { buildGet } from '../core/request.js';
import { storeToken } from '../core/session.js';
import {
  createCheckbox,
  createField,
  readValues,
  createTextInput,
} from '../components/controls.js';
import { createForm } from '../components/form.js';
import { createLogo } from '../components/icons.js';
import { createCard } from '../components/panel.js';
import { createErrorMessage } from '../components/states.js';

/* `error` is the reason that a stored token was rejected, if any. */
export function renderSignInView(onSignIn, error) {
  const hint = [
    'Ask your administrator for one. The first is in ',
    createElement('code', 'admin.token'),
    ', in the daemon’s data directory.',
  ];
  const input = createTextInput('token', {
    type: 'password',
    required: true,
    autofocus: true,
    pattern: '\\s*[!-~]+\\s*',
  });
  const form = createForm({
    fields: [
      createField('Token', input, hint),
      createCheckbox('keep', 'Stay signed in on this browser'),
    ],
    submit: 'Sign in',
    buildRequest: ({ token }) => ({ ...buildGet('me'), token: token?.trim() }),
    onSuccess: (user) => {
      storeToken(input.value.trim(), readValues(form).keep);
      onSignIn(user);
    },
  });
  return createElement(
    'main.sign-in',
    createElement('h1.brand', createLogo()),
    createElement('p', 'Galaxies from haloes, and initial conditions from galaxies.'),
    createCard(null, error && createErrorMessage(error.message), form),
  );
}
