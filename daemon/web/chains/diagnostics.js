/* Traces, acceptance, autocorrelation, R-hat and ESS. */
import { createElement, setChildren } from '../core/dom.js';
import { formatCount, formatFixed, formatNumber } from '../core/format.js';
import { buildGet } from '../core/request.js';
import {
  createField,
  createSelect,
  createQueryCheckbox,
  createToolbar,
} from '../components/controls.js';
import { Panel } from '../components/panel.js';
import { defineNumberColumn, createTable, defineTextColumn } from '../components/table.js';
import { DASHED, buildAreaLayer, buildLineLayer, pluckValues } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';
import { createPreparationPanel } from './preparation.js';
import {
  MIN_DRAW_COUNT,
  createStatusPanel,
  createPendingState,
  buildTraceRequest,
} from './status.js';

const QUANTITY_KIND_LABELS = {
  log_posterior: 'Log-posterior',
  power: 'Power bands',
  cell: 'Cells',
  mode: 'Largest modes',
};

const ACCEPTANCE_AXIS = { title: 'Running mean', min: 0, max: 1.04 };

/* Draws one line per replica; `getValues` receives that replica's rows. */
function buildTraceFigure(rows, y, getValues) {
  const replicas = [...new Set(pluckValues(rows, 'replica'))];
  const lines = replicas.map((replica) => {
    const replicaRows = rows.filter((row) => row.replica === replica);
    const style = { colour: replica, width: 1.1, opacity: 0.85 };
    return buildLineLayer(
      `Replica ${replica}`,
      pluckValues(replicaRows, 'iteration'),
      getValues(replicaRows),
      style,
    );
  });
  const iterations = pluckValues(rows, 'iteration');
  return {
    description: `${y.title} against iteration`,
    x: {
      title: 'Iteration',
      min: Math.min(...iterations),
      max: Math.max(...iterations),
      isInteger: true,
    },
    y,
    layers: lines,
    warmupEnd: Math.max(
      0,
      ...pluckValues(
        rows.filter((row) => row.warmup),
        'iteration',
      ),
    ),
    legend: replicas.length <= 6,
  };
}

function computeRunningAcceptance(rows) {
  const windowSize = Math.max(10, Math.round(rows.length / 10));
  return rows.map((_, i) => {
    const recent = rows.slice(Math.max(0, i - windowSize + 1), i + 1);
    return recent.filter((row) => row.accepted).length / recent.length;
  });
}

function buildAutocorrelationFigure(rows, quantity) {
  const lags = pluckValues(rows, 'lag');
  return {
    description: `Autocorrelation of ${quantity}`,
    x: { title: 'Lag, in draws', min: 0, max: lags.at(-1), isInteger: true },
    y: { title: quantity, max: 1 },
    layers: [
      buildAreaLayer('Autocorrelation', lags, pluckValues(rows, quantity), { fill: 'origin' }),
      buildLineLayer(null, [0, lags.at(-1)], [0, 0], DASHED),
    ],
  };
}

function renderConvergenceTable(chain) {
  const kinds = Object.entries(chain.by_kind).map(([kind, row]) => ({
    name: QUANTITY_KIND_LABELS[kind],
    ...row,
  }));
  const parameters = Object.entries(chain.parameters).map(([name, row]) => ({
    ...row,
    name: `${name} = ${formatNumber(row.mean)} ± ${formatNumber(row.sd, 2)}`,
  }));
  return [
    createTable(
      [
        defineTextColumn('Quantities', (row) => row.name),
        defineNumberColumn('R-hat', (row) => formatFixed(row.rhat)),
        defineNumberColumn('median', (row) => formatFixed(row.rhat_median)),
        defineNumberColumn('ESS', (row) => formatCount(row.ess)),
        defineNumberColumn('median', (row) => formatCount(row.ess_median)),
        defineNumberColumn('Tail ESS', (row) => formatCount(row.tail_ess)),
      ],
      [...kinds, ...parameters],
    ),
    createElement('p.caption', 'The worst of each kind, and the median.'),
  ];
}

function createQuantityControls(view, quantities) {
  return [
    createField('Quantity', createSelect('quantity', quantities, view.query.quantity)),
    createQueryCheckbox(view, 'warmup', 'Show warm-up', true),
  ];
}

const showPendingState = (panel) => panel.showContent(createPendingState());

/* A chain without a sampler draws directly, and so has no acceptance. */
function reloadAcceptance(panel, plot, chain) {
  panel.element.hidden = !chain.sampler;
  if (!chain.sampler) return panel.showContent(null);
  return panel.loadContent(buildTraceRequest(chain, ['warmup', 'accepted']), (rows) =>
    plot.draw(buildTraceFigure(rows, ACCEPTANCE_AXIS, computeRunningAcceptance)),
  );
}

export function renderDiagnosticsTab(view, chain) {
  const controls = createToolbar(view, [], () => reloadPanels());
  const traces = new Panel(view, 'Trace');
  const acceptance = new Panel(view, 'Acceptance');
  const correlation = new Panel(view, 'Autocorrelation');
  const convergence = new Panel(view, 'Convergence');
  const plots = [createPlot('medium'), createPlot('medium'), createPlot('medium')];
  let latestState = null;

  function reloadPanels() {
    const { checkpoint } = latestState;
    const quantity = view.query.quantity ?? 'log_posterior';
    const withWarmup = String(view.query.warmup) !== 'false' || checkpoint.draws === 0;
    traces.loadContent(buildTraceRequest(latestState, ['warmup', quantity], withWarmup), (rows) =>
      plots[0].draw(
        buildTraceFigure(rows, { title: quantity }, (replicaRows) =>
          pluckValues(replicaRows, quantity),
        ),
      ),
    );
    reloadAcceptance(acceptance, plots[1], latestState);
    if (checkpoint.draws < MIN_DRAW_COUNT) return;
    correlation.loadContent(
      buildGet(`${chain.path}/autocorrelation`, { columns: quantity }),
      (rows) => plots[2].draw(buildAutocorrelationFigure(rows, quantity)),
    );
    convergence.loadContent(buildGet(`${chain.path}/diagnostics`), (rows) => {
      if (!controls.firstChild)
        setChildren(controls, createQuantityControls(view, pluckValues(rows, 'quantity')));
      return renderConvergenceTable(latestState);
    });
  }

  const panels = [traces, correlation, acceptance, convergence];
  const onCheckpoint = (state) => {
    latestState = state;
    if (state.checkpoint.draws < MIN_DRAW_COUNT)
      [correlation, convergence].forEach(showPendingState);
    if (state.checkpoint.iteration > 0) reloadPanels();
    else panels.forEach(showPendingState);
  };
  const preparation = createPreparationPanel(view, chain);
  return [
    createStatusPanel(view, chain, { onCheckpoint, onStatus: preparation.update }),
    controls,
    createElement('div.columns', pluckValues([...panels, preparation], 'element')),
  ];
}
