// What the rows of a ranking are called.

import {element} from './draw.js';

/** @typedef {import('./api.js').Answer} Answer */

/** @param {string} path */
const lastPart = path => path.slice(path.lastIndexOf('/') + 1) || path;

/** @param {Answer} row */
export const groupOf = row => row.name ?? lastPart(row.cgroup ?? '');

/** @param {Answer} row */
export const sourceOf = row => row.source_file ? `${lastPart(row.source_file)}:${row.source_line}` : '';

/** @param {Answer} row */
export const codeOf = row => `${row.symbol ?? '[unknown]'}${row.object ? ` in ${lastPart(row.object)}` : ''}`;

/** @param {(string | undefined)[]} parts */
const joined = (...parts) => parts.filter(part => part && part !== 'unknown').join(' · ');

/**
 * Each gives a row's name, and the line below it that tells it from others of that name.
 * @type {{[by: string]: (row: Answer) => [string, string]}}
 */
const NAMES = {
  cgroup: row => [groupOf(row), row.cgroup === groupOf(row) ? '' : row.cgroup],
  process: row => [row.process, joined(row.pid && `pid ${row.pid}`, groupOf(row))],
  symbol: row => [row.symbol, joined(row.object, groupOf(row))],
  line: row => [sourceOf(row) || row.symbol, joined([...row.inlined ?? [], codeOf(row)].join(', inlined in '), row.source_file, groupOf(row))],
  data: row => [row.data, joined(row.mapping === row.data ? '' : row.mapping, groupOf(row))],
  stack: row => [row.symbol, joined(row.stack?.slice(1).map((/** @type {string} */ caller) => `← ${caller}`).join(' '), groupOf(row))],
};

/**
 * @param {string} by
 * @param {Answer} row
 * @param {string | undefined} href
 */
export function nameCell(by, row, href) {
  const [name, place] = NAMES[by](row);
  return element('td', 'name', Object.assign(element(href ? 'a' : 'span', '', name || '[unknown]'), href && {href}),
    element('small', '', place));
}
