/* The resolved data and settings of a chain, and its original request. */
import { createElement } from '../core/dom.js';
import { formatCount, formatNumber } from '../core/format.js';
import { buildGet, buildPost } from '../core/request.js';
import { Panel } from '../components/panel.js';
import { createDefinitionList, createJsonBlock } from '../components/table.js';

function formatValue(value) {
  if (Array.isArray(value)) return value.map(formatValue).join(', ');
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return Number.isInteger(value) ? formatCount(value) : formatNumber(value, 4);
}

function renderGroup(title, members) {
  const pairs = Object.entries(members ?? {}).filter(([, value]) => value !== null);
  return (
    pairs.length > 0 && [
      createElement('h3', title),
      createDefinitionList(
        pairs.map(([key, value]) => [key.replaceAll('_', ' '), formatValue(value)]),
      ),
    ]
  );
}

export function renderSetupTab(view, chain) {
  const tracers = (chain.tracers ?? []).map(({ left_out: excluded, ...sample }) => [
    renderGroup('Tracers', sample),
    renderGroup('Excluded rows', excluded),
  ]);
  const groups = [
    renderGroup('Box, in Mpc/h', chain.box),
    tracers,
    renderGroup('Cosmology', chain.cosmology),
    renderGroup('Fitted', chain.fitted),
    renderGroup('Sampler', chain.sampler),
  ];
  return createElement(
    'div.columns',
    chain.box && new Panel(view, 'As used').showLoaded(buildGet(chain.path), groups),
    new Panel(view, 'Request').showLoaded(
      buildPost('chains', chain.request),
      createJsonBlock(chain.request),
    ),
  );
}
