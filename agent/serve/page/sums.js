// Adds windows up. Nothing here touches the document.

/** @typedef {import('./stream.js').Span} Span */
/** @typedef {import('./stream.js').Group} Group */
/** @typedef {{loads: number, samples: number, timed: number, cycles: number}} Loads */
/** @typedef {{group: Group, samples: number, events: number, hitm: number, loads: number,
 *   cycles: number, dram: number, remote: number}} GroupSum */

export const SOURCES = ['unknown', 'uncached', 'l1', 'l2', 'l3', 'near_cache', 'node_cache',
  'remote_cache', 'local_dram', 'remote_dram', 'cxl', 'pmem', 'io', 'miss_buffer'];
export const MEASURES = {hitm: 4, fetches: 8, latency: 10, cgroups: 11};
const SERVED = {local: 1, remote: 2};
const KEPT_NS = 600e9;

/** @param {number[]} numbers */
export const total = numbers => numbers.reduce((sum, number) => sum + number, 0);

/** @returns {Loads} */
export const noLoads = () => ({loads: 0, samples: 0, timed: 0, cycles: 0});

/**
 * After the clock has stepped back, old windows would pass for the newest.
 * @param {Span[]} windows
 * @param {Span} newest
 */
export const keepRecent = (windows, newest) =>
  [...windows.filter(({start}) => start < newest.start && start >= newest.start - KEPT_NS), newest];

/**
 * @template T
 * @param {Map<string, T>} map
 * @param {string} key
 * @param {() => T} make
 */
function entry(map, key, make) {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/**
 * @param {Span[]} windows
 * @param {string} name of the sampler
 */
export function sumSamples(windows, name) {
  const sums = {
    samples: 0, lost: 0, user: 0, kernel: 0, hitm: 0,
    /** @type {Map<string, Loads>} */ sources: new Map(),
    /** @type {Map<string, Loads>} by "CPU_NODE MEMORY_NODE" */ pairs: new Map(),
  };
  const samplers = windows.flatMap(window => window.samplers.filter(one => one.name === name));
  for (const node of samplers.flatMap(sampler => sampler.nodes)) {
    sums.samples += node.samples;
    sums.lost += node.lost;
    sums.user += node.user;
    sums.kernel += node.kernel;
    for (const {source, loads, samples, hitm, latency: [latency]} of node.sources) {
      const sum = entry(sums.sources, SOURCES[source] ?? 'unknown', noLoads);
      sum.loads += loads;
      sum.samples += samples;
      sum.timed += latency?.count ?? 0;
      sum.cycles += latency?.sum ?? 0;
      sums.hitm += hitm;
    }
    for (const {node: memory, loads, cycles} of node.numa) {
      const sum = entry(sums.pairs, `${node.node} ${memory}`, noLoads);
      sum.loads += loads;
      sum.cycles += cycles;
    }
  }
  return sums;
}

/**
 * @param {Span[]} windows
 * @param {string} name of the sampler
 */
export function sumGroups(windows, name) {
  /** @type {Map<string, GroupSum>} */
  const sums = new Map();
  /** @type {Map<string, Group>} */
  const named = new Map();
  // Newest first, because a later window names the pending ids of earlier ones.
  for (const listed of [...windows].reverse().flatMap(window => window.groups)) {
    listed.namedIds.forEach(id => named.set(id, listed));
    const group = named.get(listed.pendingId) ?? listed;
    for (const counts of listed.samplers.filter(one => one.sampler === name)) {
      const sum = entry(sums, group.cgroup, () => (
        {group, samples: 0, events: 0, hitm: 0, loads: 0, cycles: 0, dram: 0, remote: 0}));
      const remote = counts.loads[SERVED.remote] ?? 0;
      sum.samples += counts.samples;
      sum.events += counts.events;
      sum.hitm += counts.hitm;
      sum.loads += total(counts.loads);
      sum.cycles += total(counts.cycles);
      sum.dram += (counts.loads[SERVED.local] ?? 0) + remote;
      sum.remote += remote;
    }
  }
  return [...sums.values()];
}

/** @param {Span[]} windows */
export function sumCounters(windows) {
  /** @type {{[kind in 'bytes' | 'events']: Map<string, number>}} */
  const sums = {bytes: new Map(), events: new Map()};
  /** @type {(map: Map<string, number>, key: string, amount: number) => unknown} */
  const add = (map, key, amount) => map.set(key, (map.get(key) ?? 0) + amount);
  for (const {dram, links, events} of windows) {
    dram.forEach(one => add(sums.bytes, `Socket ${one.socket} DRAM ${one.direction}`, one.bytes));
    links.forEach(one => add(sums.bytes, `Socket ${one.socket} link ${one.direction}`, one.bytes));
    for (const {name, unit, scale, nodes} of events) {
      add(sums.events, unit ? `${name} (${unit})` : name, scale * total(nodes.map(node => node.count)));
    }
  }
  return sums;
}
