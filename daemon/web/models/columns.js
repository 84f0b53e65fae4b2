/* Helpers for a model's columns. */
import { sendRequest } from '../core/api.js';
import { formatColumnLabel } from '../core/format.js';
import { buildPost } from '../core/request.js';
import { getQualifiedName } from '../core/session.js';
import { getAxisValue } from '../plots/axes.js';
import { pluckValues } from '../plots/layers.js';

export const isContinuous = (column) => !column.categories;

export const findColumn = (model, name) => model.columns.find((column) => column.name === name);

/* An imported model has no training ranges, so they are taken from its quantiles. */
export async function fetchMissingRanges(model, signal) {
  const columnsWithoutRange = model.columns.filter(
    (column) => isContinuous(column) && column.median === null,
  );
  if (columnsWithoutRange.length === 0) return;
  const query = {
    targets: pluckValues(columnsWithoutRange, 'name'),
    quantiles: [0.001, 0.5, 0.999],
  };
  const { targets } = await sendRequest(buildPost(`${model.path}/query`, query), signal);
  for (const column of columnsWithoutRange) {
    [column.continuum_min, column.median, column.max] = targets[column.name].quantiles;
  }
}

/* Returns the axis of a continuous `column`, extended by the fraction `margin` at each end. The log
 * axis of an integer column starts at 1. */
export function buildColumnAxis(column, margin = 0) {
  const { continuum_min: lowerBound, max, scale, type } = column;
  const min =
    scale === 'log' && type === 'integer' && max > 1 ? Math.max(lowerBound, 1) : lowerBound;
  const axis = { log: scale === 'log' && min > 0, min, max };
  return {
    title: formatColumnLabel(column),
    log: axis.log,
    min: getAxisValue(axis, scale === 'log' && !axis.log ? 0 : -margin),
    max: getAxisValue(axis, 1 + margin),
  };
}

/* Returns the name of the model's training catalogue, qualified for the signed-in user. */
export function getTrainingCatalogue({ catalogue, owner }) {
  if (!catalogue) return null;
  const [name, catalogueOwner = owner] = catalogue.split(':').reverse();
  return getQualifiedName({ name, owner: catalogueOwner });
}
