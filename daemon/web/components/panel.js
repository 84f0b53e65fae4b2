/* A card that displays the responses to some requests, and their curl commands. */
import { sendRequest } from '../core/api.js';
import { createElement, setChildren } from '../core/dom.js';
import { subscribeToEvents } from '../core/events.js';
import { createCurlDetails } from './curl.js';
import { createErrorState, createLoadingState } from './states.js';

export function createCard(title, ...content) {
  return createElement('section.card', title && createElement('h2', title), content);
}

export class Panel {
  /* `controls` persist while the panel's body is replaced. */
  constructor(view, title, controls) {
    this.signal = view.signal;
    this.body = createElement('div.panel-body', createLoadingState());
    this.curl = createCurlDetails();
    this.element = createCard(title, controls, this.body, this.curl.element);
    this.pendingLoad = null;
  }

  showContent(content) {
    setChildren(this.body, content);
  }

  /* Shows `content`, rendered from an already completed `request`, and returns the element. */
  showLoaded(request, content) {
    this.curl.show(request);
    this.showContent(content);
    return this.element;
  }

  /* Sends `requests` (one, an array, or a function that returns them and may throw) and shows
   * `render` of the responses. During a load only the latest call is queued, so dragging a slider
   * does not accumulate requests. */
  loadContent(requests, render) {
    this.pendingLoad = { requests, render };
    if (!this.body.ariaBusy) this.runPendingLoads();
    return this;
  }

  async runPendingLoads() {
    this.body.ariaBusy = 'true';
    while (this.pendingLoad && !this.signal.aborted) {
      const { requests, render } = this.pendingLoad;
      this.pendingLoad = null;
      try {
        const requestList = [requests instanceof Function ? await requests() : requests]
          .flat()
          .filter(Boolean);
        this.curl.show(...requestList);
        const responses = await Promise.all(
          requestList.map((request) => sendRequest(request, this.signal)),
        );
        this.showContent(render(...responses));
      } catch (error) {
        if (!this.signal.aborted)
          this.showContent(createErrorState(error, () => this.loadContent(requests, render)));
      }
    }
    this.body.ariaBusy = null;
  }

  /* Renders each state of an event stream until `isLast` returns true. */
  subscribeToUpdates(request, render, isLast = () => false) {
    const onState = (state) => {
      this.showContent(render(state));
      return isLast(state);
    };
    const onError = (error) => this.showContent(createErrorState(error, () => location.reload()));
    this.curl.show(request);
    subscribeToEvents(request, this.signal, onState, onError);
    return this;
  }
}

/* Returns the element of a panel that loads `requests` once. */
export function createLoadedPanel(view, title, requests, render) {
  return new Panel(view, title).loadContent(requests, render).element;
}
