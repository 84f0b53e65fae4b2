/* A scaling relation: the model's median and quantile bands over a catalogue's 2-D histogram. */
import { sendRequest } from '../core/api.js';
import { createElement } from '../core/dom.js';
import { buildGet, encodePath, buildPost } from '../core/request.js';
import { getQualifiedName } from '../core/session.js';
import {
  createField,
  createNumberInput,
  readValues,
  createSelect,
  createToolbar,
} from '../components/controls.js';
import { Panel, createCard } from '../components/panel.js';
import { fetchResourceNames } from '../components/resource.js';
import { createEmptyState } from '../components/states.js';
import { getDensityBinCount, buildDensityFigure } from '../plots/histogram.js';
import { buildBandLayer, buildLineLayer, pluckValues } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';
import {
  buildColumnAxis,
  fetchMissingRanges,
  findColumn,
  isContinuous,
  getTrainingCatalogue,
} from './columns.js';

const QUANTILES = [0.025, 0.16, 0.5, 0.84, 0.975];
const Y_MARGIN = 0.12;

/* Converts the row filter of the model's training job to query parameters. */
function buildTrainingFilterQuery(model) {
  const suffixes = { min: 'ge', max: 'le', above: 'gt', below: 'lt', in: 'in' };
  const items = [model.provenance?.filter ?? []].flat();
  const objects = items.filter((item) => typeof item !== 'string');
  const parameters = Object.fromEntries(
    objects.flatMap(Object.entries).flatMap(([key, value]) => {
      if (value?.constructor === Object) {
        return Object.entries(value).map(([bound, limit]) => [`${key}__${suffixes[bound]}`, limit]);
      }
      return [[key, value]];
    }),
  );
  return { where: items.filter((item) => typeof item === 'string'), ...parameters };
}

function buildHistogramRequest(model, catalogue, names, axes, h) {
  const isTraining = getQualifiedName(catalogue) === getTrainingCatalogue(model);
  return buildGet(encodePath`catalogues/${getQualifiedName(catalogue)}/histogram`, {
    columns: names,
    units: names
      .filter((name) => findColumn(model, name).unit && findColumn(catalogue, name).unit)
      .map((name) => `${name}=${findColumn(model, name).unit}`),
    h,
    log: names.filter((_, i) => axes[i].log),
    range: axes.flatMap(({ min, max }) => [min, max]),
    bins: getDensityBinCount(catalogue.rows),
    ...(isTraining && buildTrainingFilterQuery(model)),
  });
}

function buildRelationFigure({ points }, histogram, [x, y], target) {
  const xs = pluckValues(points, 'value');
  const [lowest, low, median, high, highest] = QUANTILES.map((_, i) =>
    points.map((point) => point.targets?.[target].quantiles[i]),
  );
  return {
    description: `${y.title} against ${x.title}`,
    x,
    y,
    image: histogram && { ...buildDensityFigure(histogram).image, colourMap: 'backdrop' },
    layers: [
      buildLineLayer('Median', xs, median, { colour: 1, width: 2.25 }),
      buildBandLayer('68%', xs, low, high, { colour: 1, fillOpacity: 0.24 }),
      buildBandLayer('95%', xs, lowest, highest, { colour: 1, fillOpacity: 0.13 }),
    ],
    legend: true,
  };
}

/* The default plot is the stellar-to-halo mass relation. */
const getDefaultX = (names) => names.find((name) => /^m_?(200|vir)/i.test(name)) ?? names[0];
const getDefaultY = (names) =>
  names.slice(1).find((name) => /stell|star/i.test(name)) ?? names.at(-1);

function createControls({ query }, model, names, catalogues) {
  return [
    createField('x', createSelect('x', names, query.x ?? getDefaultX(names))),
    createField('y', createSelect('y', names, query.y ?? getDefaultY(names))),
    createField(
      'Data',
      createSelect(
        'data',
        [['-', 'None'], ...catalogues],
        query.data ?? getTrainingCatalogue(model),
      ),
    ),
    createField('h', createNumberInput('h', { value: query.h, placeholder: 'for units with h' })),
  ];
}

export async function renderRelationTab(view, model) {
  const names = pluckValues(model.columns.filter(isContinuous), 'name');
  if (names.length < 2)
    return createCard(null, createEmptyState('A relation needs two continuous columns'));
  const catalogues = await fetchResourceNames('catalogue', view.signal);
  await fetchMissingRanges(model, view.signal);
  const controls = createToolbar(view, createControls(view, model, names, catalogues), reloadPlot);
  const panel = new Panel(view, null, controls);
  const plot = createPlot('large');

  function reloadPlot() {
    const { x, y, data, h } = readValues(controls);
    const axes = [
      buildColumnAxis(findColumn(model, x)),
      buildColumnAxis(findColumn(model, y), Y_MARGIN),
    ];
    const excludesZeros = axes[1].log && findColumn(model, y).min === 0;
    const buildRequests = async () => {
      if (x === y) throw new Error('Choose two different columns.');
      const catalogue =
        data !== '-' && (await sendRequest(buildGet(encodePath`catalogues/${data}`), view.signal));
      const hasBothColumns = catalogue && findColumn(catalogue, x) && findColumn(catalogue, y);
      const given = excludesZeros ? { [y]: { min: axes[1].min } } : undefined;
      const sweep = { given, column: x, targets: [y], quantiles: QUANTILES, points: 80 };
      return [
        buildPost(`${model.path}/sweep`, sweep),
        hasBothColumns && buildHistogramRequest(model, catalogue, [x, y], axes, h),
      ];
    };
    panel.loadContent(buildRequests, (sweep, histogram) => [
      plot.draw(buildRelationFigure(sweep, histogram, axes, y)),
      excludesZeros && createElement('p.caption', `Both the bands and the data exclude ${y} = 0.`),
      data !== '-' &&
        !histogram &&
        createElement('p.caption', `${data} does not have both columns.`),
    ]);
  }
  reloadPlot();
  return panel.element;
}
