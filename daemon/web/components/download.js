import { downloadFile } from '../core/api.js';
import { createButton, createField, createSelect } from './controls.js';
import { openForm } from './form.js';

export const TABLE_FORMATS = {
  csv: 'csv',
  ecsv: 'ecsv',
  fits: 'fits',
  hdf5: 'h5',
  votable: 'vot',
  npy: 'npy',
};

/* `formats` maps each format to its file extension. `getSource` returns [file name, request]. */
export function createDownloadButton(formats, getSource) {
  const buildRequest = ({ format }) => {
    const [name, baseRequest] = getSource();
    return {
      ...baseRequest,
      query: { ...baseRequest.query, format },
      downloadName: `${name}.${formats[format]}`,
    };
  };
  return createButton('Download', () =>
    openForm('Download', {
      fields: createField('Format', createSelect('format', Object.keys(formats))),
      submit: 'Save',
      buildRequest,
      transport: downloadFile,
      onSuccess: () => {},
    }),
  );
}
