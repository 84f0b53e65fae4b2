/* The power spectrum of the initial field compared with the prior, from warm-up onwards. */
import { createElement } from '../core/dom.js';
import { formatCount } from '../core/format.js';
import { Panel } from '../components/panel.js';
import { DASHED, buildBandLayer, buildLineLayer, pluckValues } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';
import { createStatusPanel, createPendingState, buildTraceRequest } from './status.js';

const WARMUP_CURVE_COUNT = 8;

/* Returns logarithmically spaced warm-up iterations of replica 0. */
function selectWarmupRows(rows) {
  const warmup = rows.filter((row) => row.replica === 0 && row.warmup);
  const indices = Array.from(
    { length: WARMUP_CURVE_COUNT },
    (_, i) => Math.round(warmup.length ** (i / (WARMUP_CURVE_COUNT - 1))) - 1,
  );
  return warmup.filter((_, i) => indices.includes(i));
}

/* Each band's power is divided by `getDivisor(band)`. */
function buildSpectrumFigure(bands, warmupRows, y, getDivisor) {
  const ks = pluckValues(bands, 'k');
  const scaleValues = (getValue) =>
    bands.map((band, i) => (getValue(band, i) ?? NaN) / getDivisor(band));
  const offsetBySd = (sdCount) =>
    scaleValues(({ mean, sd }) => (sd === null ? null : mean + sdCount * sd));
  const warmupLayers = warmupRows.map((row, rank) =>
    buildLineLayer(
      rank === warmupRows.length - 1 && `Warm-up, to iteration ${formatCount(row.iteration)}`,
      ks,
      scaleValues((_, i) => row[`power_${i}`]),
      { colour: 1, width: 1, opacity: 0.2 + (0.6 * (rank + 1)) / warmupRows.length },
    ),
  );
  return {
    description: `${y.title} against wavenumber`,
    x: { title: 'k [h/Mpc]', log: true, min: ks[0] / 1.1, max: ks.at(-1) * 1.1 },
    y,
    layers: [
      buildLineLayer(
        'Prior',
        ks,
        scaleValues((band) => band.prior),
        DASHED,
      ),
      buildLineLayer(
        'Posterior mean',
        ks,
        scaleValues((band) => band.mean),
        { pointRadius: 2.5 },
      ),
      buildBandLayer('±1 sd', ks, offsetBySd(-1), offsetBySd(1)),
      buildLineLayer(
        'Latest',
        ks,
        scaleValues((band) => band.latest),
        { colour: 2, width: 1.25 },
      ),
      warmupLayers,
    ],
    legend: true,
  };
}

export function renderPowerTab(view, chain) {
  const panel = new Panel(view, 'Power spectrum of the initial field');
  const [spectrum, ratio] = [createPlot('large'), createPlot('large')];
  const container = createElement('div.columns', spectrum, ratio);
  let bands = null;
  let warmupRows = [];
  const drawSpectra = () => {
    if (!bands) return createPendingState();
    spectrum.draw(
      buildSpectrumFigure(bands, warmupRows, { title: 'P(k) [(Mpc/h)³]', log: true }, () => 1),
    );
    ratio.draw(
      buildSpectrumFigure(bands, warmupRows, { title: 'P(k) / prior' }, (band) => band.prior),
    );
    return container;
  };
  const onCheckpoint = (state) => {
    if (state.checkpoint.iteration === 0) return;
    const columns = ['warmup', ...state.power.map((_, i) => `power_${i}`)];
    panel.loadContent(buildTraceRequest(state, columns), (rows) => {
      warmupRows = selectWarmupRows(rows);
      return drawSpectra();
    });
  };
  const onStatus = (state) => {
    bands = state.power;
    panel.showContent(drawSpectra());
  };
  return [createStatusPanel(view, chain, { onCheckpoint, onStatus }), panel.element];
}
