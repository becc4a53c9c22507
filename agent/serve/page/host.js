// The whole host in the selected time: the answer of /v1/overview.

import {readingName} from './chart.js';
import {element, percent, plural, remark, row, shareBar, short, table, whole, withData} from './draw.js';

/** @typedef {import('./api.js').Answer} Answer */

const ROOMY_NODES = 4;

/** @param {Answer} overview */
export function title({host, replay, machine}) {
  return [element('h1', '', host || 'ibs_exporter', ' ', replay && element('span', 'badge', 'Replay of a recording')),
    remark([{amd: 'AMD', intel: 'Intel'}[/** @type {string} */ (machine.vendor)],
      machine.microarch?.startsWith('zen') && `Zen ${machine.microarch.slice(3)}`,
      machine.sockets && plural(machine.sockets, 'socket'), machine.nodes && plural(machine.nodes, 'NUMA node'),
      machine.cpus && plural(machine.cpus, 'CPU')].filter(Boolean).join(' · '))];
}

/** @param {string[]} texts */
const tile = (...[label, value, note]) =>
  element('div', 'tile', remark(label), element('strong', '', value), remark(note));

/** @param {Answer} overview */
export function tiles({all, sampler, samples_memory: hasMemory}) {
  if (!sampler || !all) return [];
  const samples = withData(tile('Samples', `${short(all.samples_per_second)}/s`,
    `${sampler}; ${all.lost_share ? percent(all.lost_share) : 'none'} lost`),
  {sampler, samples: all.samples, rate: all.samples_per_second});
  if (!hasMemory) return [samples, tile('In the kernel', percent(all.kernel_share), 'of what was sampled')];
  return [
    tile('DRAM latency', whole(all.dram_latency_cycles), `mean cycles${all.hertz && all.dram_latency_cycles
      ? `, about ${whole(1e9 * all.dram_latency_cycles / all.hertz)} ns` : ''}`),
    tile('DRAM loads', `${short(all.dram_loads_per_second)}/s`, `from ${plural(all.dram_samples, 'sample')}`),
    tile('Remote', percent(all.remote_dram_share), 'of the host’s DRAM loads'),
    typeof all.hitm_loads_per_second === 'number' &&
      tile('Contended loads', `${short(all.hitm_loads_per_second)}/s`, 'modified in another cache'),
    samples];
}

/** @param {Answer} overview */
export function matrix({nodes, lacks}) {
  /** @type {Answer[]} */
  const cpus = nodes;
  /** @type {string[]} */
  const memories = [...new Set(cpus.flatMap(node => node.memory.map((/** @type {Answer} */ cell) => cell.mem_node)))]
    .sort((a, b) => a.localeCompare(b, 'en', {numeric: true}));
  const isDense = memories.length > ROOMY_NODES;
  /** @type {(prefix: string, id: string) => string} */
  const label = (prefix, id) => `${prefix}${id === 'unknown' ? '?' : id}`;
  const made = table([isDense ? 'mem' : '', ...memories.map(id => label(isDense ? '' : 'mem ', id))], cpus.map(node =>
    element('tr', '', element('th', '', label('cpu ', node.cpu_node)), ...memories.map(memory => {
      const {loads = 0, share = 0, mean_cycles: mean = null} = node.memory.find((/** @type {Answer} */ one) => one.mem_node === memory) ?? {};
      const cell = element('td', share > 0.55 ? 'dark' : '', isDense ? loads && whole(100 * share) : percent(share),
        !isDense && mean && element('small', '', `${whole(mean)} cycles`));
      cell.style.setProperty('--share', String(share ?? 0));
      cell.title = `${percent(share)}, ${whole(mean)} cycles`;
      return withData(cell, {cpu: node.cpu_node, memory, loads});
    }))));
  made.className = isDense ? 'dense' : '';
  return [cpus.some(node => node.memory.some((/** @type {Answer} */ cell) => cell.loads)) && made, ...lacks.map(remark)];
}

/** @param {Answer} overview */
export const sources = ({all}) => [table(['Source', 'Share', 'Cycles', 'Samples'],
  (all?.sources ?? []).map((/** @type {Answer} */ one) => withData(
    row(one.source, shareBar(one.share), whole(one.mean_cycles), whole(one.samples)), {source: one.source, loads: one.loads})))];

/** @param {Answer} overview */
export const readings = overview => [!overview.readings.length ? remark('None was measured in this time.')
  : table([], overview.readings.map((/** @type {Answer} */ one) => withData(
    row(element('td', 'name', readingName(one)), short(one.per_second)), {name: one.name, rate: one.per_second})))];
