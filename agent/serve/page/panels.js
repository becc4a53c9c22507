// Each function gives the contents of one panel.

import {bar, chart, element, percent, remark, row, short, table, whole} from './draw.js';
import {MEASURES, SOURCES, noLoads, sumGroups, sumSamples, total} from './sums.js';

/** @typedef {{state: string, reason: string, cause: string, fix: string}} Collector */
/** @typedef {{host: import('./stream.js').Host, windows: import('./stream.js').Span[],
 *   seconds: number, sampler: string, measures: number[], sums: ReturnType<typeof sumSamples>,
 *   counters: ReturnType<typeof import('./sums.js').sumCounters>, countedSeconds: number,
 *   collectors: {[name: string]: Collector}}} View */

const CHART_POINTS = 30;
const SHOWN_GROUPS = 10;
const ROOMY_NODES = 4;

/** @param {View} view */
export const hasMemory = view => view.measures.includes(MEASURES.latency);

/** @param {number} share */
const shareCell = share => [bar(share), element('span', 'share', percent(share))];

/** @param {string[]} texts */
const tile = (...[label, value, note]) =>
  element('div', 'tile', remark(label), element('strong', '', value), remark(note));

/** @param {View} view */
export function tiles(view) {
  const {sums, seconds} = view;
  const samples = tile('Samples', `${short(sums.samples / seconds)}/s`,
    `${view.sampler}; ${sums.lost ? `${percent(sums.lost / (sums.lost + sums.samples))} lost` : 'none lost'}`);
  Object.assign(samples.dataset, {sampler: view.sampler, samples: sums.samples, seconds});
  if (!hasMemory(view)) {
    return !view.sampler ? [] : [samples,
      tile('In the kernel', percent(sums.kernel / (sums.user + sums.kernel)), 'of what was sampled')];
  }
  const [local, remote] = ['local_dram', 'remote_dram'].map(name => sums.sources.get(name) ?? noLoads());
  const cycles = (local.cycles + remote.cycles) / (local.timed + remote.timed);
  const clocks = view.windows.flatMap(window => window.frequencies.map(one => one.hertz));
  const nanoseconds = clocks.length ? `, about ${whole(1e9 * cycles * clocks.length / total(clocks))} ns` : '';
  return [
    tile('DRAM latency', whole(cycles), `mean cycles${nanoseconds}`),
    tile('DRAM loads', `${short((local.loads + remote.loads) / seconds)}/s`,
      `from ${whole(local.samples + remote.samples)} samples`),
    tile('Remote', percent(remote.loads / (local.loads + remote.loads)), 'of DRAM loads'),
    ...view.measures.includes(MEASURES.hitm)
      ? [tile('Contended loads', `${short(sums.hitm / seconds)}/s`, 'modified in another cache')] : [],
    samples,
  ];
}

/** @param {View} view */
export function latency({windows, sampler, sums}) {
  const size = Math.ceil(windows.length / CHART_POINTS);
  /** @type {Map<number, typeof windows>} */
  const steps = new Map();
  // By sequence, so that the points stand still as windows come and go.
  for (const window of windows) {
    const step = Math.floor(window.sequence / size);
    steps.set(step, [...steps.get(step) ?? [], window]);
  }
  const points = [...steps.values()].map(step => sumSamples(step, sampler).sources);
  const names = SOURCES.filter(name => sums.sources.get(name)?.timed);
  return !names.length ? [remark('No load has been sampled in this range.')] : chart(
    [...steps.values()].map(step => step[0].start / 1e6),
    new Map(names.map(name => [name, points.map(point => point.get(name) ?? noLoads())
      .map(sum => sum.cycles / sum.timed)])));
}

/** @param {View} view */
export function matrix({host, sums}) {
  const seen = [...sums.pairs.keys()].map(pair => pair.split(' ').map(Number));
  /** @type {(known: {id: number}[], side: number) => number[]} */
  const axis = (known, side) => [...new Set([...known.map(node => node.id), ...seen.map(pair => pair[side])])];
  /** @type {(prefix: string, id: number) => string} */
  const label = (prefix, id) => `${prefix} ${id < 0 ? '?' : id}`;
  const memories = axis(host.nodes, 1);
  const made = table(['', ...memories.map(id => label('mem', id))],
    axis(host.nodes.filter(node => node.cpus), 0).map(cpu => {
      const cells = memories.map(memory => sums.pairs.get(`${cpu} ${memory}`) ?? noLoads());
      return element('tr', '', element('th', '', label('cpu', cpu)), ...cells.map(({loads, cycles}, index) => {
        const share = loads / total(cells.map(cell => cell.loads)), mean = `${whole(cycles / loads)} cycles`;
        const cell = element('td', share > 0.55 ? 'dark' : '',
          memories.length > ROOMY_NODES ? whole(100 * share) : percent(share), element('small', '', loads ? mean : ''));
        cell.style.setProperty('--share', String(share || 0));
        cell.title = `${percent(share)}, ${mean}`;
        Object.assign(cell.dataset, {cpu, memory: memories[index], loads});
        return cell;
      }));
    }));
  made.className = memories.length > ROOMY_NODES ? 'dense' : '';
  return [made];
}

/** @param {View} view */
export function sources({sums}) {
  const loads = total([...sums.sources.values()].map(sum => sum.loads));
  return [table(['Source', 'Share', 'Cycles', 'Samples'], SOURCES.flatMap(source => {
    const sum = sums.sources.get(source);
    return !sum?.loads ? [] : [row({source, loads: sum.loads}, element('span', `source ${source}`, source),
      shareCell(sum.loads / loads), whole(sum.cycles / sum.timed), whole(sum.samples))];
  }))];
}

/** @param {import('./stream.js').Group} group */
function nameCell(group) {
  const name = group.podName ? `${group.podNamespace}/${group.podName}`
    : group.vm || group.job || (group.type === 'other' ? '' : group.cgroup.split('/').pop()) || group.cgroup;
  const kind = group.type && group.type !== 'other' ? [element('span', 'kind', group.type)] : [];
  return Object.assign(element('td', 'name', ...kind, name || 'being named'), {title: group.cgroup});
}

/** @param {View} view */
export function groups(view) {
  /** @type {(sum: import('./sums.js').GroupSum) => number} */
  const weight = sum => hasMemory(view) ? sum.cycles : sum.events;
  const all = sumGroups(view.windows, view.sampler).filter(weight).sort((a, b) => weight(b) - weight(a));
  const tellsHitm = view.measures.includes(MEASURES.hitm);
  if (!all.length) {
    return [remark(view.measures.includes(MEASURES.cgroups) ? 'Nothing has been sampled in this range.'
      : 'These samples do not say their cgroups.')];
  }
  return [table(['Group', 'Share', ...hasMemory(view) ? ['Cycles', 'DRAM/s', 'Remote', 'HITM'] : ['Samples']],
    all.slice(0, SHOWN_GROUPS).map(sum => row({cgroup: sum.group.cgroup, weight: weight(sum)},
      nameCell(sum.group), shareCell(weight(sum) / total(all.map(weight))), ...hasMemory(view)
        ? [whole(sum.cycles / sum.loads), short(sum.dram / view.seconds), percent(sum.remote / sum.dram),
          percent(tellsHitm ? sum.hitm / sum.loads : NaN)] : [whole(sum.samples)])))];
}

/** @param {Collector | undefined} collector */
export const explain = collector => [collector?.cause, collector?.fix && `Fix: ${collector.fix}`]
  .flatMap(text => text ? [`${text[0].toUpperCase()}${text.slice(1)}.`] : []).join(' ');

/** @param {View} view */
export function bandwidth({counters: {bytes}, countedSeconds: seconds, collectors}) {
  const most = Math.max(1, ...bytes.values());
  return [!bytes.size ? remark(`Bandwidth is not measured. ${explain(collectors.uncore)}`)
    : table([], [...bytes].sort().map(([name, sum]) => row(
      {name, bytes: sum}, name, bar(sum / most), `${(sum / seconds / 1e9).toFixed(2)} GB`)))];
}

/** @param {View} view */
export function counters({counters: {events}, countedSeconds: seconds}) {
  return [table([], [...events].map(([name, sum]) => row({name}, name, short(sum / seconds))))];
}

/** @param {View} view */
export function health({collectors}) {
  const shown = Object.entries(collectors).filter(([, one]) => one.reason !== 'replay');
  return [table([], shown.map(([name, one]) => row({name}, name,
    element('span', `state ${one.state}`, one.state), element('td', 'prose', explain(one)))))];
}
