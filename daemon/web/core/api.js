/* Sends requests to the daemon. A failed request throws an Error with a message for display, the
 * HTTP `status`, and the problem's `code` and `field`. */
import { createElement } from './dom.js';
import { getRequestUrl, serializeBody } from './request.js';
import { session, signOut } from './session.js';
import { recordWarnings } from './warnings.js';

const OBJECT_URL_LIFETIME_MS = 60000;

/* Records the warnings of a complete response, and returns its JSON body, or null if it has none.
 * Throws for an error status; a proxy's error responses, unlike the daemon's, are not JSON. */
function parseResponse(request, status, getHeader, text) {
  const body = text && getHeader('Content-Type')?.includes('json') ? JSON.parse(text) : null;
  recordWarnings(request, body, getHeader('Cosmod-Warnings'));
  if (status < 300) return body;
  if (status === 401 && session.user) signOut();
  const error = new Error(body?.detail || `The server returned HTTP status ${status}.`);
  throw Object.assign(error, { status, code: body?.code, field: body?.field });
}

async function readResponse(request, response) {
  const getHeader = (name) => response.headers.get(name);
  return parseResponse(request, response.status, getHeader, await response.text());
}

/* Returns a successful Response whose body has not been read. */
export async function fetchResponse(request, signal) {
  const response = await fetch(getRequestUrl(request), {
    method: request.method,
    headers: { Authorization: `Bearer ${request.token ?? session.token}` },
    body: serializeBody(request.body),
    cache: 'no-store',
    signal,
  }).catch((error) => {
    throw signal?.aborted ? error : new Error(`Cannot connect to the server at ${location.host}.`);
  });
  return response.ok ? response : readResponse(request, response);
}

export async function sendRequest(request, signal) {
  return readResponse(request, await fetchResponse(request, signal));
}

/* A link cannot carry the bearer token, so the file is fetched and saved through an object URL. */
export async function downloadFile(request) {
  const response = await fetchResponse(request);
  recordWarnings(request, null, response.headers.get('Cosmod-Warnings'));
  const href = URL.createObjectURL(await response.blob());
  createElement('a', { href, download: request.downloadName }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

/* Uses XMLHttpRequest because fetch does not report upload progress. */
export async function uploadFile(request, onProgress, signal) {
  const xhr = new XMLHttpRequest();
  await new Promise((resolve, reject) => {
    xhr.open(request.method, getRequestUrl(request));
    xhr.setRequestHeader('Authorization', `Bearer ${session.token}`);
    xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onerror = () => reject(new Error(`Cannot read or send ${request.file.name}.`));
    xhr.onabort = () => reject(new Error(`The upload of ${request.file.name} was cancelled.`));
    xhr.onload = resolve;
    signal.addEventListener('abort', () => xhr.abort());
    xhr.send(request.file);
  });
  const getHeader = (name) => xhr.getResponseHeader(name);
  return parseResponse(request, xhr.status, getHeader, xhr.responseText);
}
