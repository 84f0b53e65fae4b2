/* The iteration that precedes sampling, such as BIRTH's search for Lagrangian positions. */
import { createElement } from '../core/dom.js';
import { buildGet } from '../core/request.js';
import { Panel } from '../components/panel.js';
import { DASHED, buildLineLayer, pluckValues } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';

function buildPreparationFigure({ iterations }) {
  const numbers = iterations.map((_, i) => i + 1);
  const [changes, tolerances] = ['change', 'tolerance'].map((key) => pluckValues(iterations, key));
  const positive = [...changes, ...tolerances].filter((value) => value > 0);
  return {
    description: 'Change of the Lagrangian positions against iteration',
    x: { title: 'Iteration', min: 1, max: Math.max(2, numbers.length), isInteger: true },
    y: {
      title: 'Change [Mpc/h]',
      log: true,
      min: Math.min(1, ...positive) / 1.5,
      max: Math.max(1, ...positive) * 1.5,
    },
    layers: [
      buildLineLayer('Change', numbers, changes, { pointRadius: 2.5 }),
      buildLineLayer('Tolerance', numbers, tolerances, DASHED),
    ],
    legend: true,
  };
}

/* Returns the panel's element, which is hidden until `update` receives a status with iterations. */
export function createPreparationPanel(view, chain) {
  const panel = new Panel(view, 'Lagrangian positions');
  const plot = createPlot('medium');
  panel.element.hidden = true;
  const update = ({ preparation }) => {
    if (!preparation?.iterations.length) return;
    panel.element.hidden = false;
    panel.showLoaded(buildGet(chain.path), [
      plot.draw(buildPreparationFigure(preparation)),
      createElement(
        'p.caption',
        `The positions have ${preparation.converged ? '' : 'not '}converged.`,
      ),
    ]);
  };
  return { element: panel.element, update };
}
