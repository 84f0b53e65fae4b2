/* A form whose fields depend on the columns of the selected catalogue. */
import { createElement } from '../core/dom.js';
import { buildGet, encodePath } from '../core/request.js';
import { buildHref } from '../core/router.js';
import { createField, createSelect, createToolbar } from './controls.js';
import { Panel, createCard } from './panel.js';
import { fetchResourceNames } from './resource.js';
import { createEmptyState } from './states.js';

/* `createContent` receives the catalogue, its qualified name and all catalogue names. */
export async function createCatalogueForm(view, createContent, defaultCatalogue) {
  const names = await fetchResourceNames('catalogue', view.signal);
  if (names.length === 0) {
    const link = createElement('a', { href: buildHref('catalogues') }, 'Add one');
    return createCard(null, createEmptyState('A catalogue is required', link, ' first.'));
  }
  const dropdown = createSelect('catalogue', names, view.query.catalogue ?? defaultCatalogue);
  const panel = new Panel(
    view,
    null,
    createToolbar(view, createField('Catalogue', dropdown), loadCatalogue),
  );
  function loadCatalogue() {
    const name = dropdown.value;
    panel.loadContent(buildGet(encodePath`catalogues/${name}`), (catalogue) =>
      createContent(catalogue, name, names),
    );
  }
  loadCatalogue();
  return panel.element;
}
