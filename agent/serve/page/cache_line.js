// A contended cache line, as its 64 bytes.

import {element, percent, remark, row, table, whole, withData} from './draw.js';
import {codeOf, groupOf, sourceOf} from './names.js';

/** @typedef {import('./api.js').Answer} Answer */

const LINE_BYTES = 64;
/** @type {{[sharing: string]: [string, string]}} */
const SHARING = {
  false: ['False sharing', 'Cores use different bytes, and each write takes the line from the others.'],
  true: ['True sharing', 'Cores use the same bytes, so padding will not help.'],
  mixed: ['True and false sharing', 'Cores use both the same bytes and different ones.'],
};

/** @param {Answer} line */
export function cacheLine(line) {
  /** @type {Answer[]} */
  const accesses = [...line.accesses].sort((a, b) => a.offset - b.offset);
  const [title, meaning] = SHARING[line.sharing] ?? ['Contended', 'Too few of its accesses were sampled to tell how it is shared.'];
  const bytes = Array.from({length: LINE_BYTES}, (_, offset) => {
    const here = accesses.filter(access => access.offset === offset);
    const kind = here.some(access => access.access === 'write') ? 'write' : here.length ? 'read' : '';
    return Object.assign(element('span', kind, (kind || offset % 8 === 0) && String(offset)),
      {title: [`Byte ${offset}`, ...new Set(here.map(access => access.data))].join(' ')});
  });
  return withData(element('article', 'line',
    element('h3', '', element('span', 'kind', title), [...new Set(accesses.map(access => access.data))].slice(0, 4).join(', ')),
    remark(`${meaning} Its loads take ${whole(line.mean_cycles)} cycles, and ${percent(line.share)} of the host’s load cycles.` +
      `${line.address ? ` It is at ${line.address}.` : ''}`),
    element('div', 'bytes', ...bytes),
    table(['Field', 'Byte', 'Access', 'By', 'Nodes', 'Samples'], accesses.map(access => withData(row(
      element('td', 'name', access.data ?? '[unknown]'), String(access.offset), element('span', `access ${access.access}`, access.access),
      element('td', 'name', sourceOf(access) || codeOf(access), element('small', '',
        `${sourceOf(access) ? `${codeOf(access)} · ` : ''}${access.process} · ${groupOf(access)}`)),
      Object.keys(access.cpu_nodes).join(', '), whole(access.samples)), {offset: access.offset})))),
  {sharing: line.sharing, weight: line.weight});
}
