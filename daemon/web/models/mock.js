/* A mock's input columns, compared with the model's training data. */
import { formatCount, formatFixed, formatNumber } from '../core/format.js';
import { createCard } from '../components/panel.js';
import { defineNumberColumn, createTable, defineTextColumn } from '../components/table.js';

const formatRange = (min, max) => `${formatNumber(min)} to ${formatNumber(max)}`;

export function renderMockResult(view, { evidence }) {
  return createCard(
    'Evidence',
    createTable(
      [
        defineTextColumn('Input', (row) => row.name),
        defineTextColumn('From', (row) => row.column ?? formatNumber(row.value)),
        defineNumberColumn('Multiplied by', (row) => formatNumber(row.scale)),
        defineNumberColumn('Range', (row) => formatRange(row.min, row.max)),
        defineNumberColumn('In training', (row) => formatRange(row.model_min, row.model_max)),
        defineNumberColumn('Rows outside', (row) => formatCount(row.outside)),
        defineNumberColumn('KS distance', (row) => formatFixed(row.ks_distance)),
      ],
      Object.entries(evidence).map(([name, row]) => ({ name, ...row })),
    ),
  );
}
