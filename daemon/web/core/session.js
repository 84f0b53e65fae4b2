/* The signed-in user. The token is in sessionStorage, or in localStorage if it is persistent. */

const TOKEN_STORAGE_KEY = 'cosmod.token';

export const session = {
  token: sessionStorage.getItem(TOKEN_STORAGE_KEY) ?? localStorage.getItem(TOKEN_STORAGE_KEY),
  user: null,
};

export function storeToken(token, isPersistent) {
  session.token = token;
  (isPersistent ? localStorage : sessionStorage).setItem(TOKEN_STORAGE_KEY, token);
}

/* Reloads the page to discard all of the user's data from memory. */
export function signOut() {
  sessionStorage.removeItem(TOKEN_STORAGE_KEY);
  localStorage.removeItem(TOKEN_STORAGE_KEY);
  location.reload();
}

export const canWrite = () => !session.user.read_only;

export const isOwner = (resource) => resource.owner === session.user.name;

export const canChange = (resource) => canWrite() && isOwner(resource);

/* Returns the API name of `resource`: NAME if the user owns it, otherwise OWNER:NAME. */
export function getQualifiedName(resource) {
  return isOwner(resource) ? resource.name : `${resource.owner}:${resource.name}`;
}
