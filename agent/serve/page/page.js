// Keeps the recent windows, and draws the panels from them.

import {byId} from './draw.js';
import * as panels from './panels.js';
import {follow, get} from './stream.js';
import {MEASURES, keepRecent, sumCounters, sumSamples, total} from './sums.js';

const DRAW_PAUSE_MS = 500;

const range = /** @type {HTMLSelectElement} */ (byId('range'));
const choice = /** @type {HTMLSelectElement} */ (byId('sampler'));
/** @type {import('./stream.js').Host | undefined} */
let host;
/** @type {import('./stream.js').Span[]} */
let windows = [];
/** @type {import('./panels.js').View['collectors']} */
let collectors = {};
let knownHealth = '', isDrawDue = false;

/**
 * One that a reload has dropped stays in each window, but wants no CPU. Nor does a replay's.
 * @param {import('./stream.js').Span | undefined} span
 */
const runningIn = span => span?.samplers.filter(sampler => host?.replay || sampler.cpus) ?? [];

/** The samplers that could be shown, the most telling first. */
function offerSamplers() {
  /** @type {(sampler: import('./stream.js').SamplerWindow) => number} */
  const merit = ({measures, nodes}) => 2 * +measures.includes(MEASURES.latency) + +(nodes.length > 0);
  const samplers = runningIn(windows.at(-1))
    .filter(sampler => !sampler.measures.includes(MEASURES.fetches)).sort((a, b) => merit(b) - merit(a));
  const offered = [...choice.options].map(option => option.value);
  if (offered.length !== samplers.length || !samplers.every(({name}) => offered.includes(name))) {
    choice.replaceChildren(...samplers.map(({name}) => new Option(name, name)));
  }
  choice.hidden = samplers.length < 2;
  return samplers.find(sampler => sampler.name === choice.value);
}

/**
 * Time in which the hardware was lent would lower each rate.
 * @param {import('./stream.js').Span[]} spans
 * @param {string} collector
 */
const measuredBy = (spans, collector) =>
  spans.filter(span => !span.health.some(one => one.collector === collector && one.state === 'paused'));

/** @param {import('./stream.js').Span[]} spans */
const secondsOf = spans => total(spans.map(span => span.duration)) / 1e9;

function draw() {
  isDrawDue = false;
  if (!host) return;
  const newest = windows.at(-1), sampler = offerSamplers();
  const from = newest ? newest.start + newest.duration - 1e9 * Number(range.value) : 0;
  const shown = windows.filter(window => window.start + window.duration / 2 > from || window === newest);
  const sampled = measuredBy(shown, sampler?.name.startsWith('ibs_') ? 'ibs' : 'samplers')
    .filter(span => runningIn(span).some(({name}) => name === sampler?.name));
  const counted = measuredBy(measuredBy(shown, 'counters'), 'uncore');
  /** @type {import('./panels.js').View} */
  const view = {
    host, collectors, windows: sampled, seconds: secondsOf(sampled),
    sampler: sampler?.name ?? '', measures: sampler?.measures ?? [],
    sums: sumSamples(sampled, sampler?.name ?? ''),
    counters: sumCounters(counted), countedSeconds: total(counted.map(span => span.counted)) / 1e9,
  };
  const hasMemory = panels.hasMemory(view), isPaused = collectors.ibs?.state === 'paused';
  document.body.classList.toggle('no-memory', !hasMemory);
  byId('notice').hidden = hasMemory && !isPaused;
  byId('notice').textContent = !newest ? 'Waiting for the first window.'
    : `Memory is not being sampled. ${panels.explain(collectors.ibs)}`;
  byId('weight').textContent = hasMemory ? 'by the cycles that their loads took' : view.sampler && `by ${view.sampler}`;
  for (const name of /** @type {const} */ (
    ['tiles', 'latency', 'matrix', 'groups', 'sources', 'bandwidth', 'counters', 'health'])) {
    byId(name).replaceChildren(...panels[name](view));
  }
}

function drawSoon() {
  if (!isDrawDue) setTimeout(draw, DRAW_PAUSE_MS);
  isDrawDue = true;
}

/** The stream has each collector's state, but not its cause. */
async function explainHealth() {
  try {
    collectors = (await (await get('v1/status')).json()).collectors;
    drawSoon();
  } catch {
    knownHealth = '';
  }
}

/**
 * @param {string} text
 * @param {string} state
 */
function showLink(text, state) {
  Object.assign(byId('link'), {textContent: text, className: `state ${state}`});
}

/** @type {(count: number, noun: string) => string} */
const plural = (count, noun) => count ? `${count} ${noun}${count === 1 ? '' : 's'}` : '';

range.onchange = choice.onchange = draw;
follow({
  host(described) {
    if (described.runId !== host?.runId) windows = [];
    host = described;
    document.title = `${host.name} · ibs_exporter`;
    byId('host').textContent = host.name;
    byId('replay').hidden = !host.replay;
    byId('version').textContent = `ibs_exporter ${host.version}`;
    byId('machine').textContent = [
      {amd: 'AMD', intel: 'Intel'}[host.vendor], host.microarch.startsWith('zen') && `Zen ${host.microarch.slice(3)}`,
      plural(host.sockets, 'socket'), plural(host.nodes.length, 'NUMA node'),
      plural(total(host.nodes.map(node => node.cpus)), 'CPU')].filter(Boolean).join(' · ');
    showLink('live', 'running');
    explainHealth();
  },
  window(window) {
    windows = keepRecent(windows, window);
    if (knownHealth !== JSON.stringify(window.health)) explainHealth();
    knownHealth = JSON.stringify(window.health);
    drawSoon();
  },
  broken() { showLink('disconnected; these figures are old', 'failed'); },
});
