/* Controls that set each column's evidence: none, a value or a range. */
import { createElement } from '../core/dom.js';
import { formatNumber, formatColumnLabel } from '../core/format.js';
import { createNumberInput, createSelect } from '../components/controls.js';
import { getAxisFraction, getAxisValue } from '../plots/axes.js';
import { buildColumnAxis, isContinuous } from './columns.js';

const SLIDER_STEP_COUNT = 200;
const MODES = [
  ['free', 'Free'],
  ['value', 'Equals'],
  ['range', 'Between'],
];

/* A slider over the training range, synchronised with an unbounded number input. */
class SliderInput {
  constructor(column, label, onChange) {
    this.axis = buildColumnAxis(column);
    this.isInteger = column.type === 'integer';
    this.slider = createElement('input', {
      type: 'range',
      min: 0,
      max: SLIDER_STEP_COUNT,
      'aria-label': label,
      oninput: () => {
        this.numberInput.value = this.roundValue(
          getAxisValue(this.axis, this.slider.value / SLIDER_STEP_COUNT),
        );
        this.slider.ariaValueText = this.numberInput.value;
        onChange(this);
      },
    });
    this.numberInput = createNumberInput(null, {
      'aria-label': `${label}, typed`,
      onchange: () => {
        this.setValue(this.value);
        onChange(this);
      },
    });
    this.element = createElement('div', this.slider, this.numberInput);
  }

  /* Rounds `value` to enough digits to distinguish adjacent slider steps. */
  roundValue(value) {
    const { min, max, log } = this.axis;
    const spread = Math.max(Math.abs(min), Math.abs(max)) / (max - min);
    const digits = log && spread < 2 ? 3 : 3 + Math.max(0, Math.ceil(Math.log10(spread)));
    return this.isInteger ? Math.round(value) : formatNumber(value, Math.min(digits, 15));
  }

  get value() {
    return this.numberInput.value === '' ? undefined : this.numberInput.valueAsNumber;
  }

  /* If `value` is undefined, clears the input and moves the slider to `defaultPosition`. */
  setValue(value, defaultPosition = this.axis.min) {
    this.numberInput.value = value === undefined ? '' : formatNumber(value, 15);
    this.slider.value =
      SLIDER_STEP_COUNT * (getAxisFraction(this.axis, value ?? defaultPosition) || 0);
  }
}

function createContinuousControl(column, initial, onChange) {
  const initialMode =
    initial === undefined ? 'free' : typeof initial === 'number' ? 'value' : 'range';
  const mode = createSelect(null, MODES, initialMode);
  const [first, second] = [column.name, `${column.name}, upper end`].map(
    (label) => new SliderInput(column, label, handleChange),
  );
  const element = createElement(
    'div.evidence',
    createElement('span', formatColumnLabel(column)),
    mode,
    first.element,
    second.element,
  );
  const median = Number(first.roundValue(column.median));

  function updateLayout() {
    element.classList.toggle('free', mode.value === 'free');
    second.element.hidden = mode.value !== 'range';
  }
  function handleChange(input) {
    if (mode.value !== 'range') mode.value = input.value === undefined ? 'free' : 'value';
    else if (first.value > second.value) (input === first ? second : first).setValue(input.value);
    updateLayout();
    onChange();
  }
  mode.ariaLabel = `Evidence on ${column.name}`;
  mode.addEventListener('input', () => {
    first.setValue(mode.value === 'free' ? undefined : (first.value ?? median), median);
    second.setValue(undefined, second.axis.max);
    updateLayout();
    onChange();
  });
  first.setValue(initialMode === 'range' ? initial.min : initial, median);
  second.setValue(initial?.max, second.axis.max);
  updateLayout();
  const readEvidence = () => {
    if (mode.value !== 'range') return first.value;
    return (first.value ?? second.value) === undefined
      ? undefined
      : { min: first.value, max: second.value };
  };
  return { element, readEvidence };
}

function createCategoryControl({ name, categories }, initial, onChange) {
  const choices = [[-1, 'Free'], ...categories.map((category, i) => [i, String(category)])];
  const dropdown = createSelect(null, choices, categories.indexOf(initial));
  dropdown.ariaLabel = `Evidence on ${name}`;
  dropdown.addEventListener('input', onChange);
  return {
    element: createElement('div.evidence', createElement('span', name), dropdown),
    readEvidence: () => categories[dropdown.value],
  };
}

/* Returns `element`, and `readEvidence`, which returns the request's `given` object. */
export function createEvidenceControls(model, given, onChange) {
  const controls = model.columns.map((column) => {
    const initial = Object.hasOwn(given, column.name) ? given[column.name] : undefined;
    return (isContinuous(column) ? createContinuousControl : createCategoryControl)(
      column,
      initial,
      onChange,
    );
  });
  const readEvidence = () =>
    Object.fromEntries(
      controls
        .map((control, i) => [model.columns[i].name, control.readEvidence()])
        .filter(([, value]) => value !== undefined),
    );
  return {
    element: createElement(
      'div.evidence-list',
      controls.map((control) => control.element),
    ),
    readEvidence,
  };
}
