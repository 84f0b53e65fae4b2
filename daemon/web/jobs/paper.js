/* The result of a `paper` job: a score table for each data set, and the gain from history. */
import { createCard } from '../components/panel.js';
import { createBadge } from '../components/phase.js';
import { createTable, defineNumberColumn, defineTextColumn } from '../components/table.js';
import { createElement } from '../core/dom.js';
import {
  formatCount,
  formatFixed,
  formatNumber,
  formatPercent,
  joinWithDots,
} from '../core/format.js';

const PROTOCOL_LABELS = { one_bit: 'One bit', continuous: 'Continuous' };

function createScoreCard(dataSet) {
  const rows = Object.entries(PROTOCOL_LABELS).flatMap(([key, protocol]) =>
    dataSet[key].features.map((feature) => ({ protocol, ...feature })),
  );
  const columns = [
    defineTextColumn('Protocol', (row) => row.protocol),
    defineTextColumn('Feature', (row) => row.feature),
    defineTextColumn('Scale', (row) => row.scale),
    defineNumberColumn('Rows', (row) => formatCount(row.rows)),
    defineNumberColumn('MSE', (row) => formatNumber(row.mse)),
    defineNumberColumn('R²', (row) => formatFixed(row.r2)),
    defineNumberColumn('Accuracy', (row) => formatPercent(row.accuracy, 1)),
    defineNumberColumn('Pearson r', (row) => formatFixed(row.pearson_r)),
  ];
  const title = dataSet.table ? `Table ${dataSet.table}` : 'Control';
  return createCard(
    joinWithDots(title, dataSet.simulation, dataSet.training),
    createTable(columns, rows),
  );
}

function createHistoryCard({ simulation, features }) {
  const columns = [
    defineTextColumn('Feature', (row) => row.feature),
    defineNumberColumn('R² without', (row) => formatFixed(row.r2_without)),
    defineNumberColumn('R² with', (row) => formatFixed(row.r2_with)),
    defineNumberColumn('Gain', (row) => formatFixed(row.gain)),
    defineNumberColumn('One-bit gain', (row) => formatFixed(row.one_bit_gain)),
  ];
  return createCard(joinWithDots('Gain from history', simulation), createTable(columns, features));
}

export function renderPaperResult(view, { synthetic, tables = [], history = [] }) {
  return [
    synthetic &&
      createElement(
        'p',
        createBadge('SYNTHETIC', 'active'),
        ' These scores are from a synthetic universe, not from EAGLE.',
      ),
    tables.map(createScoreCard),
    history.map(createHistoryCard),
  ];
}
