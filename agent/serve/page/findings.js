// The answer of /v1/explain.

import {element, link, plural, remark, withData} from './draw.js';
import {NO_FILTERS} from './ranking.js';
import {asBaseline, baselineRange} from './timeline.js';
import {rangeOf, rangeText} from './times.js';
import {hrefOf} from './view.js';

/** @typedef {import('./api.js').Answer} Answer */

/**
 * Each kind's evidence: a ranking, and the figure on whose timeline its start shows.
 * @type {{[kind: string]: [title: string, by: string, figure: string, action: string]}}
 */
const KINDS = {
  misplaced: ['Far from its memory', 'line', 'remote_dram_share', 'the code that waits'],
  false_sharing: ['False sharing', 'cacheline', 'hitm_share', 'the cache line'],
  true_sharing: ['True sharing', 'cacheline', 'hitm_share', 'the cache line'],
  cache_spread: ['Spread over L3 caches', 'line', 'load_cycles_per_kop', 'the code that waits'],
  tlb_pressure: ['Page walks', 'data', 'dtlb_miss_share', 'its data'],
  slow_tier: ['In slow memory', 'data', 'load_cycles_per_kop', 'its data'],
  noisy_neighbour: ['Noisy neighbour', 'line', 'dram_loads_per_second', 'the code that loads'],
};

/** @param {Answer} finding */
function findingCard({kind, cgroup, name, summary, fixes, victims, samples, saving_share: share}) {
  const [title, by, figure, action] = KINDS[kind] ?? [kind, 'line', '', 'its code'];
  const evidence = link(hrefOf({...NO_FILTERS, cgroup, by, figure}), `Show when it began, and ${action}`);
  evidence.className = 'to-ranking';
  return withData(element('article', 'finding',
    element('div', 'saving', remark('saves at most'), element('strong', '', `${Math.round(100 * share)}%`),
      remark(`of ${victims ? 'the victims’' : 'its'} load cycles`)),
    element('div', '', element('h3', '', element('span', 'kind', title), name), element('p', '', summary),
      ...fixes.flatMap((/** @type {Answer} */ fix) => [element('p', '', element('b', '', 'Fix: '), fix.text),
        fix.command && element('pre', '', fix.command)]),
      element('p', 'links', evidence, element('span', 'quiet', `from ${plural(samples, 'sample')}`)))),
  {kind, cgroup, share});
}

/** @param {Answer} answer */
function whatWasChecked({checked, not_checked: unchecked, set_aside: setAside}) {
  const subjects = checked.map((/** @type {Answer} */ one) => one.subject).join(', ');
  return [...unchecked.map((/** @type {Answer} */ one) => remark(`Not checked for ${one.subject}: ${one.reason}.`)),
    checked.length > 0 && element('details', '', element('summary', 'quiet',
      `What was checked${setAside.length ? `, and ${plural(setAside.length, 'costly case')} with no safe fix` : ''}`),
    remark(`Checked for ${subjects}.`),
    ...setAside.map((/** @type {Answer} */ one) => remark(`No advice for ${one.name}. ${one.reason}`)))];
}

/** @param {Answer} answer */
function nothingFound({memory_samples: hasSamples, sensitivity, observations}) {
  const least = sensitivity?.smallest_visible_share;
  if (!hasSamples) {
    return [element('p', '', 'There are no memory samples of this time, so nothing could be checked.'),
      ...observations.map((/** @type {string} */ one) => element('p', '', one))];
  }
  return [element('p', '', 'Nothing was found to fix. ', typeof least === 'number'
    ? `In ${sensitivity.name}, a problem that costs about ${Math.round(100 * least)}% of its load cycles would have been seen.`
    : 'There are too few samples to see even a large problem, which a longer time would mend.')];
}

/**
 * @param {Answer} answer
 * @param {import('./view.js').View} view
 */
export function findings(answer, view) {
  const baseline = rangeOf(answer.baseline?.start, answer.baseline?.end), hidden = answer.finding_count - answer.findings.length;
  return [
    (view.node || view.process) && remark(`These are of the whole ${view.cgroup ? 'group' : 'host'}, on all nodes.`),
    answer.memory_samples && element('p', 'verdict', answer.verdict_summary, ' ',
      baseline && element('span', 'quiet', `That is against ${rangeText(baseline)}. `),
      baseline && !baselineRange(view) && Object.assign(link(hrefOf(asBaseline(baseline)), 'Show what changed'), {className: 'to-ranking'})),
    ...answer.findings.length ? answer.findings.map(findingCard) : nothingFound(answer),
    hidden > 0 && remark(`There are ${hidden} smaller findings. Choose a group to see its own.`),
    answer.findings.length > 0 && remark('A saving is an upper bound. The program may gain less, because a CPU often waits for several loads at once.'),
    ...answer.memory_samples ? whatWasChecked(answer) : []];
}
