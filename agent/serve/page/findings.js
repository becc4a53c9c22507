// The answer of /v1/explain.

import {element, link, plural, remark, withData} from './draw.js';
import {NO_FILTERS} from './ranking.js';
import {asBaseline} from './timeline.js';
import {rangeOf, rangeText} from './times.js';
import {hrefOf} from './view.js';

/** @typedef {import('./api.js').Answer} Answer */

/** @type {{[kind: string]: [title: string, by: string, action: string]}} */
const KINDS = {
  misplaced: ['Far from its memory', 'line', 'Show the code that waits'],
  false_sharing: ['False sharing', 'cacheline', 'Show the cache line'],
  true_sharing: ['True sharing', 'cacheline', 'Show the cache line'],
  cache_spread: ['Spread over L3 caches', 'line', 'Show the code that waits'],
  tlb_pressure: ['Page walks', 'data', 'Show its data'],
  slow_tier: ['In slow memory', 'data', 'Show its data'],
  noisy_neighbour: ['Noisy neighbour', 'process', 'Show its processes'],
};

/** @param {Answer} finding */
function findingCard({kind, cgroup, name, summary, fixes, victims, samples, saving_share: share}) {
  const [title, by, action] = KINDS[kind] ?? [kind, 'process', 'Show its processes'];
  const evidence = link(hrefOf({...NO_FILTERS, cgroup, by}), action);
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
  /** @type {string[]} */
  const lines = [
    ...setAside.map((/** @type {Answer} */ one) => `No advice for ${one.name}. ${one.reason}`),
    ...checked.length ? [`Checked for ${checked.map((/** @type {Answer} */ one) => one.subject).join(', ')}.`] : [],
    ...unchecked.map((/** @type {Answer} */ one) => `Not checked for ${one.subject}: ${one.reason}.`)];
  return element('details', '', element('summary', 'quiet',
    `${plural(checked.length, 'kind')} checked, ${unchecked.length} not checked, ${plural(setAside.length, 'cost')} with no safe fix`),
  ...lines.map(remark));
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
 * @param {boolean} isComparing
 */
export function findings(answer, isComparing) {
  const baseline = rangeOf(answer.baseline?.start, answer.baseline?.end), hidden = answer.finding_count - answer.findings.length;
  return [
    answer.memory_samples && element('p', 'verdict', answer.verdict_summary, ' ',
      baseline && element('span', 'quiet', `That is against ${rangeText(baseline)}. `),
      baseline && !isComparing && Object.assign(link(hrefOf(asBaseline(baseline)), 'Show what changed'), {className: 'to-ranking'})),
    ...answer.findings.length ? answer.findings.map(findingCard) : nothingFound(answer),
    hidden > 0 && remark(`There are ${hidden} smaller findings. Choose a group to see its own.`),
    answer.findings.length > 0 && remark('A saving is an upper bound, and no speed-up: a CPU often waits for several loads at once.'),
    answer.memory_samples && whatWasChecked(answer)];
}
