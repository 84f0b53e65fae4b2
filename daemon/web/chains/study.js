/* The result of an integrator study: a plot against step size, and a table. */
import { createElement } from '../core/dom.js';
import { formatCount, formatNumber, formatPercent } from '../core/format.js';
import { createField, readValues, createSelect, createToolbar } from '../components/controls.js';
import { createCard } from '../components/panel.js';
import { createBadge } from '../components/phase.js';
import { defineNumberColumn, createTable, defineTextColumn } from '../components/table.js';
import { DASHED, buildLineLayer, pluckValues } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';

const MEASURES = {
  gradients: { title: 'Gradients to equilibrium', log: true },
  iterations: { title: 'Iterations to equilibrium', log: true },
  seconds: { title: 'Seconds to equilibrium', log: true },
  acceptance: { title: 'Acceptance', min: 0, max: 1.04 },
  correlation_length: { title: 'Correlation length', log: true },
  gradients_per_sample: { title: 'Gradients for an independent sample', log: true },
};

function formatSamplerName({ integrator, i, mass, step }) {
  const qualifiers = [i && `i = ${i}`, mass !== 'prior' && `${mass} mass`, !step && 'tuned'];
  return [integrator, ...qualifiers].filter(Boolean).join(', ');
}

/* A sampler with an adapted step size has no x coordinate and is drawn as a horizontal line. */
function buildStudyFigure(rows, measure) {
  const steps = pluckValues(rows, 'step').filter(Boolean);
  const x = { min: Math.min(1, ...steps) / 1.2, max: 1.2 * Math.max(...steps, steps[0] ?? 1) };
  const getValue = (row) => (row.converged || measure === 'acceptance' ? row[measure] : null);
  const layers = [...new Set(rows.map(formatSamplerName))].map((name, colour) => {
    const samplerRows = rows
      .filter((row) => formatSamplerName(row) === name)
      .sort((a, b) => a.step - b.step);
    const level = getValue(samplerRows[0]);
    return samplerRows[0].step
      ? buildLineLayer(name, pluckValues(samplerRows, 'step'), samplerRows.map(getValue), {
          colour,
          pointRadius: 3.5,
        })
      : buildLineLayer(name, [x.min, x.max], [level, level], { ...DASHED, colour });
  });
  return {
    description: `${MEASURES[measure].title} against step size`,
    x: { title: 'Step size', log: true, ...x },
    y: MEASURES[measure],
    layers,
    legend: true,
  };
}

const createStudyTable = (rows) =>
  createTable(
    [
      defineTextColumn('Sampler', (row) => [
        formatSamplerName(row),
        ' ',
        !row.converged && createBadge('Not converged', 'warning'),
      ]),
      defineNumberColumn('Step', (row) => formatNumber(row.step ?? row.mean_step)),
      defineNumberColumn('Iterations', (row) => formatCount(row.iterations)),
      defineNumberColumn('Gradients', (row) => formatCount(row.gradients)),
      defineNumberColumn('Seconds', (row) => formatNumber(row.seconds, 2)),
      defineNumberColumn('Acceptance', (row) => formatPercent(row.acceptance)),
      defineNumberColumn('Correlation length', (row) => formatNumber(row.correlation_length)),
      defineNumberColumn('Gradients per sample', (row) => formatCount(row.gradients_per_sample)),
    ],
    rows,
  );

export function renderStudyResult(view, { rows }) {
  if (!rows?.length) return null;
  const choices = Object.entries(MEASURES).map(([key, { title }]) => [key, title]);
  const plot = createPlot('large');
  const drawPlot = () => plot.draw(buildStudyFigure(rows, readValues(controls).measure));
  const controls = createToolbar(
    view,
    createField('Measure', createSelect('measure', choices, view.query.measure)),
    drawPlot,
  );
  return createCard(
    'Integrators',
    controls,
    drawPlot(),
    createElement(
      'p.caption',
      'Runs that did not reach equilibrium are plotted only for their acceptance.',
    ),
    createStudyTable(rows),
  );
}
