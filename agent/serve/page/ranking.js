// From the node down to the line: the answers of /v1/top, and of /v1/diff while there is a baseline.

import {cacheLine} from './cache_line.js';
import {FIGURES} from './chart.js';
import {element, link, percent, plural, remark, row, shareBar, short, table, whole, withData} from './draw.js';
import {nameCell} from './names.js';
import {hrefOf} from './view.js';

/** @typedef {import('./api.js').Answer} Answer */
/** @typedef {import('./view.js').View} View */

const MOST_ROWS = 1000;
export const NO_FILTERS = {node: undefined, cgroup: undefined, process: undefined, pid: undefined, symbol: undefined, rows: undefined};
const USUAL_ROWS = 10;
/** @type {{[by: string]: string}} */
const TABS = {node: 'Nodes', cgroup: 'Groups', process: 'Processes', symbol: 'Functions', line: 'Lines',
  stack: 'Callers', data: 'Data', cacheline: 'Cache lines'};

/** @type {{[by: string]: string}} */
const NOTHING = {cacheline: 'No contended cache line was sampled here.',
  stack: 'No callers are known here. An agent keeps them only with attribution.detail.stack_depth.'};

/** @param {View} view */
export const subjectOf = view => view.by && Object.hasOwn(TABS, view.by) ? view.by : 'cgroup';

/**
 * The agent selects no function, so the page picks that function's rows from a long list.
 * @param {View} view
 */
const picksSymbol = view => Boolean(view.symbol) && ['line', 'stack'].includes(subjectOf(view));

/** @param {View} view */
export const limitOf = view => String(view.rows || picksSymbol(view) ? MOST_ROWS : USUAL_ROWS);

/** @param {View} view */
export const tabs = view => Object.entries(TABS).map(([by, title]) => {
  const isAboveProcesses = by === 'node' || by === 'cgroup';
  const tab = link(hrefOf({by, rows: undefined, ...isAboveProcesses && {...NO_FILTERS, node: view.node}}), title);
  if (by === subjectOf(view)) tab.setAttribute('aria-current', 'page');
  return tab;
});

/**
 * @param {View} view
 * @param {Answer} one
 */
function deeper(view, {cgroup, process, pid, symbol}) {
  /** @type {View | undefined} */
  const changes = {cgroup: {by: 'process'}, process: {by: 'symbol', process, pid: pid && String(pid)},
    symbol: {by: 'line', symbol}}[subjectOf(view)];
  return changes && hrefOf({...changes, cgroup, rows: undefined});
}

/**
 * @param {View} view
 * @param {Answer} answer
 * @returns {Answer[]}
 */
const rowsOf = (view, answer) =>
  (answer.rows ?? []).filter((/** @type {Answer} */ one) => !picksSymbol(view) || one.symbol === view.symbol);

/** @param {Answer} overview */
export const nodeRanking = ({nodes, samples_memory: hasMemory}) => [
  table(['Node', 'Samples', ...hasMemory ? ['DRAM loads/s', 'DRAM cycles', 'Remote'] : ['In the kernel']],
    nodes.map((/** @type {Answer} */ node) => withData(row(
      element('td', 'name', node.cpu_node === 'unknown' ? 'Not known'
        : link(hrefOf({node: node.cpu_node, by: 'cgroup'}), `Node ${node.cpu_node}`)), whole(node.samples),
      ...hasMemory ? [short(node.dram_loads_per_second), whole(node.dram_latency_cycles), percent(node.remote_dram_share)]
        : [percent(node.kernel_share)]), {node: node.cpu_node, samples: node.samples}))),
  remark('Each row is of the whole host’s samples on the CPUs of that node.')];

/**
 * @param {View} view
 * @param {Answer} answer
 */
export function ranking(view, answer) {
  const by = subjectOf(view), rows = rowsOf(view, answer), isInCycles = answer.weight === 'load_cycles';
  const others = answer.row_count - answer.rows.length;
  const owner = `the ${view.process && by !== 'cgroup' ? 'process' : view.cgroup ? 'group' : view.node ? 'node' : 'host'}`;
  if (!rows.length) return [element('p', '', NOTHING[by] ?? 'Nothing was sampled here.')];
  if (by === 'cacheline') {
    return [...rows.map(cacheLine), remark('A mark shows the byte at which an access starts.'),
      !view.rows && rows.length === USUAL_ROWS && link(hrefOf({rows: 'all'}), 'Show all')];
  }
  const made = table([TABS[by], 'Share', ...isInCycles ? ['Mean', 'DRAM', 'Remote', 'HITM'] : [], 'Samples'], [
    ...rows.map(one => withData(row(nameCell(by, one, deeper(view, one)), shareBar(one.selection_share),
      ...isInCycles ? [whole(one.mean_cycles), ...[one.dram_share, one.remote_dram_share, one.hitm_share].map(percent)] : [],
      whole(one.samples)), {cgroup: one.cgroup, weight: one.weight})),
    !picksSymbol(view) && (others > 0 || answer.rest_share >= 0.0005) && withData(row(
      element('td', 'name', others <= 0 ? 'Rows that were too small to keep' : view.rows ? `${whole(others)} more`
        : link(hrefOf({rows: 'all'}), `${whole(others)} more`)), shareBar(answer.rest_share),
      ...Array(isInCycles ? 5 : 1).fill('')), {rest: answer.rest_share})]);
  made.className = isInCycles ? 'in-cycles' : '';
  return [made, remark(isInCycles
    ? `Share is of the cycles that ${owner}’s loads waited. The rest are of timed loads, which for IBS are those that missed L1. ` +
      'Mean is their latency in cycles, DRAM the share that memory served, and Remote the share of those from another node. ' +
      'HITM loads found their line modified in another cache.'
    : `Share is of ${owner}’s ${answer.sampler} events.`)];
}

/**
 * @param {Answer} change
 * @param {(value: number) => string} format
 */
const changeCells = ({before, after, margin, changed}, format) => [format(before), format(after),
  before === after ? element('span', 'quiet', 'none') : element('span', !changed ? 'quiet' : after > before ? 'bad' : 'good',
    typeof margin !== 'number' ? 'too few samples'
      : `${after < before ? '−' : '+'}${format(Math.abs(after - before))}`,
    typeof margin === 'number' && element('small', '', `± ${format(format === whole ? Math.ceil(margin) : margin)}${changed ? '' : ', may be noise'}`))];

/**
 * @param {View} view
 * @param {Answer} answer
 */
export function comparison(view, answer) {
  const by = subjectOf(view), rows = rowsOf(view, answer), isInCycles = answer.weight === 'load_cycles';
  const figures = Object.entries(answer.figures ?? {})
    .filter(([name, change]) => FIGURES[name] && typeof change.before === 'number' && typeof change.after === 'number');
  return [
    figures.length > 0 && table(['Figure', 'Baseline', 'Selected', 'Change'], figures.map(([name, change]) => withData(
      row(element('td', 'name', FIGURES[name][0]), ...changeCells(change, FIGURES[name][1])),
      {figure: name, before: change.before, after: change.after}))),
    !rows.length ? element('p', '', NOTHING[by] ?? 'There are no rows to compare.') : table([TABS[by], 'Baseline', 'Selected', 'Change'],
      rows.map(one => withData(row(nameCell(by, one, deeper(view, one)), ...changeCells(one, isInCycles ? whole : short)),
        {cgroup: one.cgroup, before: one.before, after: one.after}))),
    rows.length > 0 && remark(`${isInCycles ? 'Rows are in load cycles for each 1,000 ops of the selection. ' : ''}` +
      `${plural(answer.changed_rows, 'row')} changed by more than chance explains. Among so many tests, that takes more than the margin.`),
    !view.rows && rows.length === USUAL_ROWS && link(hrefOf({rows: 'all'}), 'Show all')];
}
