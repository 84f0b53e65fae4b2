/* Form fields for the tracer positions and the cosmology of a chain or study. */
import { isNumeric } from '../catalogues/columns.js';
import { createElement } from '../core/dom.js';
import {
  createField,
  createIntegerInput,
  createNumberInput,
  createSelect,
} from '../components/controls.js';
import { createFieldRow, pickKeys } from '../components/form.js';

const COSMOLOGY = { omega_m: 'Ωm', omega_b: 'Ωb', h: 'h', n_s: 'ns', sigma8: 'σ8' };

const COORDINATE_SYSTEMS = ['equatorial', 'galactic', 'ecliptic', 'supergalactic'];
const REDSHIFT_UNITS = [['', 'The column’s unit, or z'], 'z', ['km/s', 'cz in km/s']];
const ANGLE_UNITS = [['', 'The column’s unit, or degrees'], 'deg', 'rad', 'hours'];

const BOX_COLUMNS = { x: /^(pos_?)?x$/i, y: /^(pos_?)?y$/i, z: /^(pos_?)?z$/i };
const SKY_COLUMNS = {
  longitude: /^(ra|ra_?j?2000|ra_?deg|g?lon|long|l)\b/i,
  latitude: /^(dec?|dec?_?j?2000|dec?_?deg|g?lat|b)\b/i,
  distance: /^(z$|redshift|cz)/i,
};

const findMatchingName = (names, pattern) => names.find((name) => pattern.test(name));

function createColumnField(label, name, names, pattern) {
  const dropdown = createSelect(
    name,
    [['', 'Choose…'], ...names],
    findMatchingName(names, pattern),
  );
  dropdown.required = true;
  return createField(label, dropdown);
}

const createCatalogueSelect = (name, defaultLabel, catalogues) =>
  createSelect(name, [['', defaultLabel], ...catalogues]);

function createBoxFields(names) {
  const lineOfSightChoices = [['', 'None: real space'], 'x', 'y', 'z'];
  return createFieldRow(
    Object.entries(BOX_COLUMNS).map(([axis, pattern]) =>
      createColumnField(`Column of ${axis}`, axis, names, pattern),
    ),
    createField('Box size, Mpc/h', createNumberInput('size', { required: true, min: 1 })),
    createField('Line of sight', createSelect('line_of_sight', lineOfSightChoices)),
    createField('Redshift', createNumberInput('redshift', { value: 0, min: 0 })),
  );
}

/* Values inferred from the column `names` are only defaults, which the user can edit. */
function createSkyFields(names, catalogues) {
  const isGalactic = /^g?l/i.test(findMatchingName(names, SKY_COLUMNS.longitude) ?? '');
  const distance = findMatchingName(names, SKY_COLUMNS.distance) ?? '';
  const frames = [
    ['', 'Not stated'],
    ['cmb', 'CMB'],
    ['heliocentric', 'Heliocentric'],
    ['local_group', 'Local Group'],
  ];
  return createFieldRow(
    createColumnField('Right ascension or longitude', 'longitude', names, SKY_COLUMNS.longitude),
    createColumnField('Declination or latitude', 'latitude', names, SKY_COLUMNS.latitude),
    createColumnField('Column of redshift', 'distance', names, SKY_COLUMNS.distance),
    createField(
      'Coordinates',
      createSelect('coordinates', COORDINATE_SYSTEMS, isGalactic && 'galactic'),
    ),
    createField('Longitude in', createSelect('angle_unit', ANGLE_UNITS)),
    createField(
      'Redshift as',
      createSelect('redshift_unit', REDSHIFT_UNITS, /^cz/i.test(distance) && 'km/s'),
    ),
    createField(
      'Rest frame',
      createSelect('frame', frames, /hel/i.test(distance) && 'heliocentric'),
    ),
    createField(
      'Highest redshift',
      createNumberInput('maxRedshift', { min: 0, placeholder: 'in the column’s unit' }),
    ),
    createField('HEALPix mask', createCatalogueSelect('mask', 'From the galaxies', catalogues)),
  );
}

export function createDataFields(catalogue, catalogues) {
  const names = catalogue.columns.filter(isNumeric).map((column) => column.name);
  const isSurvey =
    !findMatchingName(names, BOX_COLUMNS.x) && findMatchingName(names, SKY_COLUMNS.longitude);
  const fieldsets = {
    box: createElement('fieldset', createBoxFields(names)),
    sky: createElement('fieldset', createSkyFields(names, catalogues)),
  };
  const geometry = createSelect(
    'geometry',
    [
      ['box', 'In a periodic box'],
      ['sky', 'On the sky'],
    ],
    isSurvey && 'sky',
  );
  const enableSelectedFieldset = () => {
    for (const [name, fieldset] of Object.entries(fieldsets))
      fieldset.disabled = name !== geometry.value;
  };
  geometry.addEventListener('input', enableSelectedFieldset);
  enableSelectedFieldset();
  return [
    createFieldRow(
      createField('Positions', geometry),
      createField(
        'Mesh',
        createIntegerInput('mesh', { value: 64, required: true }),
        'Cells on the longest side.',
      ),
      createField('Bias', createNumberInput('bias', { placeholder: 'estimated' })),
    ),
    Object.values(fieldsets),
  ];
}

export function createCosmologyFields(catalogues) {
  return createFieldRow(
    Object.entries(COSMOLOGY).map(([name, label]) =>
      createField(label, createNumberInput(name, { placeholder: 'Planck' })),
    ),
    createField(
      'Linear spectrum',
      createCatalogueSelect('power_spectrum', 'Built-in fit', catalogues),
    ),
  );
}

/* Returns the request's `box`, `tracers` and `cosmology`. */
export function buildDataFields(values) {
  const { geometry, x, y, z, longitude, latitude, distance, maxRedshift } = values;
  const columns =
    geometry === 'sky' ? { sky: [longitude, latitude, distance] } : { position: [x, y, z] };
  const options = [
    'bias',
    'line_of_sight',
    'redshift',
    'coordinates',
    'angle_unit',
    'redshift_unit',
    'frame',
    'mask',
  ];
  return {
    box: pickKeys(values, 'size', 'mesh'),
    tracers: {
      ...columns,
      redshift_range: maxRedshift && [0, maxRedshift],
      ...pickKeys(values, ...options),
    },
    cosmology: pickKeys(values, ...Object.keys(COSMOLOGY), 'power_spectrum'),
  };
}
