/* A slice of the posterior mean, standard deviation or one sample, overlaid with the tracers. */
import { createElement, setChildren } from '../core/dom.js';
import { formatQuantity, joinWithDots, formatNumber, formatColumnLabel } from '../core/format.js';
import { buildGet, encodePath } from '../core/request.js';
import { getQualifiedName, session } from '../core/session.js';
import {
  createField,
  readValues,
  createSelect,
  createQueryCheckbox,
  createToolbar,
} from '../components/controls.js';
import { createDownloadButton } from '../components/download.js';
import { Panel } from '../components/panel.js';
import { fetchResourceNames } from '../components/resource.js';
import { pluckValues } from '../plots/layers.js';
import { createPlot } from '../plots/plot.js';
import { createStatusPanel, createPendingState } from './status.js';

const AXES = ['x', 'y', 'z'];
const FIELD_FORMATS = { npy: 'npy', fits: 'fits', hdf5: 'h5' };
const MAX_TRACERS = 20000;

/* `shown` is "mean", "sd" or a sample index. */
function buildFieldRequest(chain, { field: name, shown }, pathSuffix = '', query = {}) {
  if (/^\d+$/.test(shown))
    return buildGet(`${chain.path}/${encodePath`samples/${shown}/${name}`}${pathSuffix}`, query);
  return buildGet(`${chain.path}/${encodePath`fields/${name}`}${pathSuffix}`, {
    stat: shown,
    ...query,
  });
}

function buildSliceRequests(chain, values) {
  const { axis, index } = values;
  const cellSize = chain.box.size[0] / chain.box.mesh[0];
  const slab = { axis, min: index * cellSize, max: (index + 1) * cellSize, limit: MAX_TRACERS };
  return [
    buildFieldRequest(chain, values, '/slice', { axis, index }),
    values.tracers && buildGet(`${chain.path}/tracers`, slab),
  ];
}

/* The final density is strongly skewed, so it uses a log scale, on which voids are visible. */
function buildSliceImage({ values, range: [min, max], unit }, { field: name, shown }) {
  if (shown === 'sd') {
    return {
      values,
      colourMap: 'sequential',
      scale: { title: formatColumnLabel({ name: 'sd', unit }), min, max },
    };
  }
  if (name === 'final') {
    const colourLimit = Math.max(1 + max, 1.1);
    const scale = { title: '1 + δ', log: true, min: 1 / colourLimit, max: colourLimit };
    const densities = values.map((column) => column.map((value) => Math.max(1 + value, 1e-3)));
    return { values: densities, colourMap: 'diverging', scale };
  }
  const colourLimit = Math.max(-min, max) || 1;
  const title = name === 'initial' ? 'δ, linear, at z = 0' : formatColumnLabel({ name, unit });
  return { values, colourMap: 'diverging', scale: { title, min: -colourLimit, max: colourLimit } };
}

/* Coordinates are relative to `box.observer`, if there is one. */
const getOrigin = (box, axis) => box.observer?.[AXES.indexOf(axis)] ?? 0;

function buildSliceFigure(box, slice, tracers, values) {
  const origins = slice.axes.map((axis) => getOrigin(box, axis));
  const [x, y] = slice.axes.map((axis, i) => ({
    title: `${axis} [Mpc/h]`,
    min: -origins[i],
    max: slice.size[i] - origins[i],
  }));
  const [pointsX, pointsY] = slice.axes.map((axis, i) =>
    tracers.map((row) => row[axis] - origins[i]),
  );
  return {
    description: `Slice of ${slice.field}`,
    x,
    y,
    aspect: slice.size[1] / slice.size[0],
    image: {
      ...buildSliceImage(slice, values),
      points: { x: pointsX, y: pointsY },
      smooth: values.smooth,
    },
  };
}

function createCaption(box, slice, tracers) {
  const text = joinWithDots(
    `${slice.axis} = ${formatNumber(slice.position - getOrigin(box, slice.axis))} Mpc/h`,
    `one cell of ${formatNumber(box.size[0] / box.mesh[0])} Mpc/h thick`,
    tracers && `${formatQuantity(tracers.length, 'tracer')} as observed`,
    box.observer && 'the observer is at the origin',
  );
  return createElement('p.caption', text);
}

/* Without `index`, selects the observer's plane, or else the central plane. */
function resetSlider(slider, { size, mesh, observer }, axis, index) {
  const i = AXES.indexOf(axis);
  slider.max = mesh[i] - 1;
  slider.value = index ?? Math.floor(mesh[i] * (observer ? observer[i] / size[i] : 0.5));
}

function createSliceControls(view, chain, slider, getValues) {
  const { query } = view;
  const fields = pluckValues(
    chain.outputs.filter((output) => !output.length),
    'name',
  );
  const getDownloadSource = () => [
    `${chain.name}-${getValues().field}-${getValues().shown}`,
    buildFieldRequest(chain, getValues()),
  ];
  return [
    createField('Field', createSelect('field', fields, query.field ?? 'final')),
    createField(
      'Show',
      createSelect('shown', [
        ['mean', 'Mean'],
        ['sd', 'Standard deviation'],
      ]),
    ),
    createField('Across', createSelect('axis', AXES, query.axis ?? 'z')),
    createField('Plane', slider),
    chain.hasTracers && createQueryCheckbox(view, 'tracers', 'Galaxies', true),
    createQueryCheckbox(view, 'smooth', 'Interpolate', true),
    createDownloadButton(FIELD_FORMATS, getDownloadSource),
  ];
}

function setSampleOptions(dropdown, sampleCount, selected) {
  dropdown.length = 2;
  for (let i = 0; i < sampleCount; i++) dropdown.add(new Option(`Sample ${i}`, i));
  dropdown.selectedIndex = Math.max(
    0,
    pluckValues([...dropdown.options], 'value').indexOf(selected),
  );
}

/* A chain's tracers are available only to its owner and to the readers of its catalogue. */
async function canReadTracers(view, chain) {
  if (chain.owner === session.user.name) return true;
  const names = await fetchResourceNames('catalogue', view.signal);
  const [name, owner = chain.owner] = chain.catalogue.split(':').reverse();
  return names.includes(getQualifiedName({ owner, name }));
}

export async function renderSlicesTab(view, chain) {
  const hasTracers = await canReadTracers(view, chain);
  const slider = createElement('input', { type: 'range', name: 'index', min: 0 });
  const plot = createPlot('fixed-aspect');
  let latestState = null;
  const controls = createToolbar(view, [], (changedName) => {
    if (changedName === 'axis') {
      resetSlider(slider, latestState.box, view.query.axis);
      view.updateQuery({ index: undefined });
    }
    reloadSlice();
  });
  const getValues = () => readValues(controls);
  const panel = new Panel(view, null, controls);

  function reloadSlice() {
    const values = getValues();
    panel.loadContent(buildSliceRequests(latestState, values), (slice, tracers) => [
      plot.draw(buildSliceFigure(latestState.box, slice, tracers ?? [], values)),
      createCaption(latestState.box, slice, tracers),
    ]);
  }

  function onCheckpoint(state) {
    latestState = state;
    if (state.checkpoint.draws < 2) return panel.showContent(createPendingState());
    if (!controls.firstChild) {
      setChildren(controls, createSliceControls(view, { ...state, hasTracers }, slider, getValues));
      resetSlider(slider, state.box, getValues().axis, view.query.index);
    }
    setSampleOptions(controls.querySelector('[name="shown"]'), state.kept, view.query.shown);
    return reloadSlice();
  }
  return [createStatusPanel(view, chain, { onCheckpoint }), panel.element];
}
