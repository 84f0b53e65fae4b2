/* Draws the circuit as a left-to-right tree with expandable nodes. */
import { createElement, setChildren, createSvgElement } from '../core/dom.js';
import { formatCount, formatNumber, formatPercent } from '../core/format.js';
import { buildGet } from '../core/request.js';
import { Panel } from '../components/panel.js';
import { createDefinitionList } from '../components/table.js';

const ROW_HEIGHT = 28;
const LEVEL_WIDTH = 170;
const MARGIN = 16;
const CHILDREN_PER_EXPANSION = 12;
const INITIAL_ROW_COUNT = 20;
const MAX_LABEL_COLUMNS = 5;
const SYMBOLS = { sum: '+', product: '×' };

/* One tree item. A circuit node with several parents has one item per parent. */
const createTreeItem = (node, weight) => ({ node, weight, visibleChildCount: 0, children: null });

function expandItem(nodes, parent) {
  const { children, weights } = parent.node;
  parent.children ??= children
    .map((child, i) => createTreeItem(nodes[child], weights?.[i]))
    .sort((a, b) => b.weight - a.weight || 0);
  parent.visibleChildCount = Math.min(
    parent.visibleChildCount + CHILDREN_PER_EXPANSION,
    children.length,
  );
}

/* Expands breadth first, in order of weight, until INITIAL_ROW_COUNT rows are visible. */
function expandInitialItems(nodes, root) {
  const queue = [root];
  for (let rowCount = 1; queue.length > 0 && rowCount < INITIAL_ROW_COUNT; ) {
    const next = queue.shift();
    if (!next.node.children) continue;
    expandItem(nodes, next);
    queue.push(...next.children.slice(0, next.visibleChildCount));
    rowCount += next.visibleChildCount - 1;
  }
}

/* Returns the visible items with `x`, `y` and `parent` set. An item without `node` represents its
 * parent's hidden children. */
function layOutTree(root) {
  const items = [];
  let rowCount = 0;
  const visitItem = (item, parent, depth) => {
    const visibleChildren = item.visibleChildCount
      ? item.children.slice(0, item.visibleChildCount)
      : [];
    if (item.visibleChildCount && item.visibleChildCount < item.children.length)
      visibleChildren.push({});
    items.push(Object.assign(item, { parent, x: MARGIN + depth * LEVEL_WIDTH }));
    visibleChildren.forEach((child) => visitItem(child, item, depth + 1));
    item.y = visibleChildren.length
      ? (visibleChildren[0].y + visibleChildren.at(-1).y) / 2
      : MARGIN + ROW_HEIGHT * rowCount++;
  };
  visitItem(root, null, 0);
  return items;
}

function drawEdge({ x, y, parent, weight }) {
  const middle = (parent.x + x) / 2;
  const d = `M${parent.x} ${parent.y}C${middle} ${parent.y} ${middle} ${y} ${x} ${y}`;
  return [
    createSvgElement('path.edge', { d, 'stroke-width': 1 + 6 * Math.sqrt(weight ?? 0) }),
    weight !== undefined &&
      createSvgElement('text.weight', { x: x - 14, y: y - 6 }, formatPercent(weight, 1)),
  ];
}

function drawLeaf({ kind, scope, centre }) {
  const columns = scope
    .map((name, i) => (centre?.[i] ? `${name} ${formatNumber(centre[i], 2)}` : name))
    .sort();
  const label = columns.slice(0, MAX_LABEL_COLUMNS).join(' · ');
  return [
    createSvgElement('title', columns.join('\n')),
    createSvgElement('rect', { x: -5, y: -5, width: 10, height: 10, rx: 2 }),
    createSvgElement(
      'text',
      { x: 14 },
      kind,
      createSvgElement('tspan', { dx: 10 }, label, columns.length > MAX_LABEL_COLUMNS && ' …'),
    ),
  ];
}

/* `toggleItem` is called with `item` on click, Enter or Space. */
function drawItem(item, toggleItem) {
  const { node, parent, visibleChildCount, x, y } = item;
  const transform = `translate(${x} ${y})`;
  if (node?.scope) return createSvgElement('g.leaf', { transform }, drawLeaf(node));
  const onkeydown = (event) => {
    if (!['Enter', ' '].includes(event.key)) return;
    event.preventDefault();
    toggleItem(item);
  };
  const buttonAttributes = {
    transform,
    role: 'button',
    tabindex: 0,
    onclick: () => toggleItem(item),
    onkeydown,
  };
  if (!node) {
    const overflowLabel = `${formatCount(parent.children.length - parent.visibleChildCount)} more`;
    return createSvgElement(
      'g.more',
      buttonAttributes,
      createSvgElement('circle', { r: 3 }),
      createSvgElement('text', { x: 14 }, overflowLabel),
    );
  }
  const label = `${node.kind} of ${formatCount(node.children.length)}`;
  return createSvgElement(
    `g.${node.kind}`,
    { ...buttonAttributes, 'aria-label': label, 'aria-expanded': String(visibleChildCount > 0) },
    createSvgElement('circle', { r: 11 }),
    createSvgElement('text.symbol', SYMBOLS[node.kind]),
    !visibleChildCount && createSvgElement('text', { x: 18 }, label),
  );
}

function createDiagram({ root: rootIndex, nodes }) {
  const root = createTreeItem(nodes[rootIndex]);
  const image = createSvgElement('svg.circuit', { role: 'group', 'aria-label': 'The circuit' });
  const drawTree = (focused) => {
    const items = layOutTree(root);
    const shapes = items.map((item) => drawItem(item, toggleItem));
    setChildren(image, items.slice(1).map(drawEdge), shapes);
    image.setAttribute('width', Math.max(...items.map(({ x }) => x)) + 640);
    image.setAttribute('height', Math.max(...items.map(({ y }) => y)) + MARGIN);
    shapes[items.indexOf(focused)]?.focus({ preventScroll: true });
  };
  function toggleItem(item) {
    const target = item.node ? item : item.parent;
    if (item.visibleChildCount) item.visibleChildCount = 0;
    else expandItem(nodes, target);
    drawTree(target);
  }
  expandInitialItems(nodes, root);
  drawTree();
  return createElement('div.table', image);
}

export function renderCircuitTab(view, model) {
  const sizes = {
    Sums: 'sums',
    Products: 'products',
    Leaves: 'leaves',
    Edges: 'edges',
    Depth: 'depth',
  };
  const metrics = createDefinitionList(
    Object.entries(sizes).map(([title, key]) => [title, formatCount(model[key])]),
    'metrics',
  );
  const renderCircuit = (circuit) => [
    createDiagram(circuit),
    createElement(
      'p.caption',
      'A sum mixes its children, in order of weight, and a product joins independent ' +
        'columns. A leaf shows its columns and their centres. ' +
        'Click a node to expand or collapse it.',
    ),
  ];
  return new Panel(view, null, metrics).loadContent(
    buildGet(`${model.path}/export`, { format: 'json' }),
    renderCircuit,
  ).element;
}
