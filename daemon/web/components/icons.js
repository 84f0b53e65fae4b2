/* SVG line icons in a 20 by 20 view box. */
import { createElement, createSvgElement } from '../core/dom.js';

const formatCirclePath = (x, y, r) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const ICON_PATHS = {
  Overview: 'M3 3h6v8H3zM12 3h5v4h-5zM12 10h5v7h-5zM3 14h6v3H3z',
  Catalogues: 'M3 4h14v12H3zM3 8h14M3 12h14M8 4v12',
  Models:
    `${formatCirclePath(10, 4.5, 2)}${formatCirclePath(4.5, 15.5, 2)}` +
    `${formatCirclePath(15.5, 15.5, 2)}` +
    'M9 6.5l-3.5 7M11 6.5l3.5 7',
  Chains: 'M2 11h3l2-6 3 11 2.5-8 1.5 3h4',
  Jobs: `${formatCirclePath(10, 10, 7)}M10 6v4l3 2`,
  Tokens: `${formatCirclePath(6.5, 13.5, 3.5)}M9 11l8-8M14 6l2.5 2.5`,
  Users: `${formatCirclePath(10, 6.5, 3.5)}M3.5 17.5a6.5 5 0 0 1 13 0`,
  Upload: 'M10 13V3M6 7l4-4 4 4M3 13v4h14v-4',
  'Switch theme': 'M16.5 12A7 7 0 1 1 8 3.5a6 6 0 0 0 8.5 8.5z',
  'Sign out': 'M8 3H4v14h4M8 10h9M14 7l3 3-3 3',
};

export function createIcon(name) {
  return createSvgElement(
    'svg.icon',
    { viewBox: '0 0 20 20', 'aria-hidden': 'true' },
    createSvgElement('path', { d: ICON_PATHS[name] }),
  );
}

export const createLogo = () => [
  createElement('img', { src: 'dashboard/style/icon.svg', alt: '' }),
  'cosmod',
];
