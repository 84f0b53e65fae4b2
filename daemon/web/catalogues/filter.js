/* The row filter input. Its text, such as "M200 > 1e12, dist = 0", is parsed by the server. */
import { createField, createTextInput } from '../components/controls.js';

export function createFilterField(value, label = 'Filter') {
  return createField(
    label,
    createTextInput('filter', { value, placeholder: 'such as M200 > 1e12, dist = 0' }),
  );
}
