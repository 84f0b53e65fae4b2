/* Requests as plain objects, so the same object is sent and displayed as a curl command. A request
 * is { method, path, query, body }, with optional `file` to upload, `downloadName`, and `token` to
 * override the session's. */

/* Colons and commas are valid in a URL and are left unescaped for readability. */
const escapeUrlComponent = (text) =>
  encodeURIComponent(text).replaceAll('%3A', ':').replaceAll('%2C', ',');

/* Template tag that escapes each interpolated value: encodePath`models/${name}/query`. */
export const encodePath = (strings, ...values) =>
  String.raw(strings, ...values.map(escapeUrlComponent));

/* Omits parameters whose value is undefined, null or empty. An array is joined with commas, and a
 * Set repeats the parameter. */
export function formatQueryString(query = {}) {
  const pairs = Object.entries(query)
    .flatMap(([name, value]) => (value instanceof Set ? [...value] : [value]).map((v) => [name, v]))
    .filter(([, value]) => String(value ?? '') !== '');
  return pairs.length
    ? `?${pairs.map((pair) => pair.map(escapeUrlComponent).join('=')).join('&')}`
    : '';
}

export const buildGet = (target, query) => ({ method: 'GET', path: target, query });
export const buildPost = (target, body, query) => ({ method: 'POST', path: target, body, query });
export const buildPut = (target, body) => ({ method: 'PUT', path: target, body });
export const buildPatch = (target, body) => ({ method: 'PATCH', path: target, body });
export const buildDelete = (target) => ({ method: 'DELETE', path: target });

/* Resolves against the page URL, so a reverse proxy can serve the daemon under any prefix. */
export function getRequestUrl(request) {
  return new URL(`v1/${request.path}${formatQueryString(request.query)}`, document.baseURI).href;
}

/* JSON.stringify writes numbers up to 1e21 as integers, and the daemon rejects an integer above
 * 2^63, so numbers of 19 or more digits are rewritten with an exponent. */
export function serializeBody(body) {
  return JSON.stringify(body)?.replace(/"(?:\\.|[^"\\])*"|[\d.]+/g, (token) =>
    /^\d{19,}$/.test(token) ? Number(token).toExponential() : token,
  );
}

const quoteShellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/* The token goes through a pipe, because other users can read a process's arguments. */
export function formatCurlCommand(request) {
  const { method, body, file, downloadName } = request;
  const impliedMethod = file ? 'PUT' : body ? 'POST' : 'GET';
  const flags = [
    request.path.endsWith('events') && '-N',
    method !== impliedMethod && `-X ${method}`,
    '-H @-',
    file && `-T ${quoteShellWord(file.name)}`,
    downloadName && `-o ${quoteShellWord(downloadName)}`,
  ];
  const lines = [
    `echo "Authorization: Bearer $COSMOD_TOKEN" | curl ${flags.filter(Boolean).join(' ')}`,
    quoteShellWord(getRequestUrl(request)),
    body && `-d ${quoteShellWord(serializeBody(body))}`,
  ];
  return lines.filter(Boolean).join(' \\\n  ');
}
