/* Server-sent events, read with fetch because EventSource cannot send an Authorization header. */
import { fetchResponse } from './api.js';
import { recordWarnings } from './warnings.js';

const RETRY_DELAY_MS = 2000;

const waitForVisibilityChange = () =>
  new Promise((resolve) => {
    document.addEventListener('visibilitychange', resolve, { once: true });
  });

/* Calls `onState` with the latest event of each chunk, until it returns true. */
async function readStates(response, onState) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (pending + chunk.value).split('\n\n');
    pending = events.pop();
    const latestEvent = events.findLast((event) => event.startsWith('data:'));
    if (latestEvent && onState(JSON.parse(latestEvent.slice('data:'.length)))) return true;
  }
  return false;
}

/* Browsers allow six connections per server, so a hidden tab closes its stream. */
async function readWhileVisible(request, signal, onState) {
  const visibilityController = new AbortController();
  waitForVisibilityChange().then(() => visibilityController.abort());
  const response = await fetchResponse(
    request,
    AbortSignal.any([signal, visibilityController.signal]),
  );
  return readStates(response, (state) => {
    recordWarnings(request, state);
    return onState(state);
  });
}

/* Reconnects after errors until `onState` returns true or the server returns a 4xx status. */
export async function subscribeToEvents(request, signal, onState, onError) {
  while (!signal.aborted) {
    try {
      if (await readWhileVisible(request, signal, onState)) return;
    } catch (error) {
      if (error.name !== 'AbortError') onError(error);
      if (error.status < 500) return;
    }
    if (document.hidden) await waitForVisibilityChange();
    else await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS));
  }
}
