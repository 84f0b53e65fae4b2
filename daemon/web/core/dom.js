/* Builds the DOM from elements, attributes and text nodes only, so data is never parsed as HTML. */

/* `children` may contain nested arrays; null, undefined and false are omitted. */
function flattenChildren(children) {
  return children.flat(Infinity).filter((child) => (child ?? false) !== false);
}

function initElement(element, classes, content) {
  const hasAttributes = content[0]?.constructor === Object;
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(hasAttributes ? content.shift() : {})) {
    if (typeof value === 'function') element.addEventListener(name.replace(/^on/, ''), value);
    else if ((value ?? false) !== false) element.setAttribute(name, value === true ? '' : value);
  }
  return setChildren(element, content);
}

/* createElement('a.button', { href, onclick }, 'Text', child). The attributes are optional. */
export function createElement(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return initElement(document.createElement(tag), classes, content);
}

export function createSvgElement(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return initElement(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, content);
}

/* Replaces the children of `element`. Leading children that are unchanged stay attached, so a plot
 * can be redrawn without being recreated. */
export function setChildren(element, ...content) {
  const children = flattenChildren(content);
  let unchangedCount = 0;
  while (
    unchangedCount < children.length &&
    children[unchangedCount] === element.childNodes[unchangedCount]
  )
    unchangedCount++;
  while (element.childNodes.length > unchangedCount) element.lastChild.remove();
  element.append(...children.slice(unchangedCount));
  return element;
}
