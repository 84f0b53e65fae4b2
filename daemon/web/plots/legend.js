import { createElement } from '../core/dom.js';

/* Returns a legend entry for each of `datasets` that has a label. */
export function createLegendEntries(datasets) {
  return datasets
    .filter((dataset) => dataset.label)
    .map(({ label, borderWidth, borderDash, borderColor, backgroundColor, fill, type }) => {
      const swatch = createElement(fill || type === 'bar' ? 'i.filled' : 'i');
      const stroke = `${borderWidth && 2}px ${borderDash ? 'dashed' : 'solid'}`;
      swatch.style.borderTop = `${stroke} ${borderColor}`;
      swatch.style.setProperty('--fill-colour', backgroundColor);
      return createElement('li', swatch, label);
    });
}
