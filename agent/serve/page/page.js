// Asks for what the URL selects, and has each panel drawn from its answer.

import {Question, queryOf, takeToken} from './api.js';
import {byId, element, inert, link, percent, remark, sentence, setUserWaiting, show} from './draw.js';
import {findings} from './findings.js';
import * as host from './host.js';
import {NO_FILTERS, comparison, limitOf, nodeRanking, ranking, subjectOf, tabs} from './ranking.js';
import {Status} from './status.js';
import {asBaseline, asSelection, baselineRange, drawTimeline, isOpen, selectedRange, updateTimeline} from './timeline.js';
import {iso, rangeOf, rangeText} from './times.js';
import {currentView, hrefOf} from './view.js';

/** @typedef {import('./api.js').Answer} Answer */
/** @typedef {import('./draw.js').Child} Child */
/** @typedef {import('./view.js').View} View */

const POLL_MS = 2000;
const FORBIDDEN = 403;

const status = new Status();
const questions = {overview: new Question(), explain: new Question(), ranking: new Question()};
let refreshes = 0, isRankingWanted = false;

/**
 * @param {Answer | undefined} answer
 * @param {(answer: Answer) => Child[]} draw
 */
function orFailure(answer, draw) {
  if (!answer?.failure) return answer ? draw(answer) : [];
  return [element('p', '', sentence(answer.failure)), ...answer.status === FORBIDDEN && answer.failure.startsWith('names')
    ? [remark('This opens the same page with all the names that are kept:'), element('pre', '', 'sudo ibs_exporter view')] : []];
}

/**
 * @param {string} text
 * @param {View} removal
 */
const chip = (text, removal) => Object.assign(link(hrefOf(removal), text, ' ✕'), {className: 'chip', title: 'Remove'});

/**
 * What the panels below are of. The span is the one that is really held.
 * @param {View} view
 * @param {Answer} overview
 */
function span(view, overview) {
  const covered = rangeOf(overview.start, overview.end), baseline = baselineRange(view);
  const isFollowing = status.isAgent && !view.start && covered && selectedRange(view);
  return [
    element('h2', '', covered ? rangeText(covered) : overview.sampler && !status.isAgent ? 'The whole recording' : 'Nothing is held of this time', ' ',
      typeof overview.coverage === 'number' && element('small', '', `sampled ${percent(overview.coverage)} of the time`), ' ',
      isFollowing && element('small', '', link(hrefOf(asSelection(covered)), 'Hold this range'))),
    element('p', 'links',
      baseline && chip(`against ${rangeText(baseline)}`, asBaseline(undefined)),
      view.node && chip(`node ${view.node}`, {node: undefined}),
      view.cgroup && chip(view.cgroup, {...NO_FILTERS, node: view.node, by: 'cgroup'}),
      view.process && chip(`process ${view.process} ${view.pid ?? ''}`, {process: undefined, pid: undefined, symbol: undefined, by: 'process'}),
      view.symbol && chip(`function ${view.symbol}`, {symbol: undefined, by: 'symbol'}),
      ...overview.samplers.filter((/** @type {string} */ name) => name !== overview.sampler)
        .map((/** @type {string} */ sampler) => link(hrefOf({sampler}), `Show ${sampler} instead`))),
    ...[['start', 'end'], ['baseline.start', 'baseline.end']]
      .filter(([start, end]) => (view[start] || view[end]) && !rangeOf(view[start], view[end]))
      .map(([start, end]) => element('p', 'bad',
        `The link’s ${start} and ${end} are left out. It needs both, in order, as times such as 2026-03-01T03:10:00Z.`)),
    ...overview.warnings.filter((/** @type {string} */ text) => view.start || !text.startsWith('Only part')).map(remark)];
}

/**
 * @param {View} view
 * @param {Answer} overview
 */
function rankingPanel(view, overview) {
  if (subjectOf(view) === 'node') return nodeRanking(overview);
  if (!overview.sampler && status.notices.length) return status.notices.map(text => element('p', '', text));
  if (overview.sampler && !overview.tells_cgroups && subjectOf(view) === 'cgroup') {
    return [element('p', '', 'These samples do not say their cgroups. Record with --all-cgroups, or rank by ',
      link(hrefOf({by: 'process'}), 'process'), '.')];
  }
  return orFailure(questions.ranking.answer, answer => [
    ...(questions.ranking.path.startsWith('v1/diff') ? comparison : ranking)(view, answer),
    ...[...new Set([...answer.warnings.filter((/** @type {string} */ text) => !overview.warnings.includes(text)),
      ...(answer.baseline?.warnings ?? []).map((/** @type {string} */ text) => `Baseline: ${text}`)])].map(remark)]);
}

function drawStatus() {
  const [text, state] = status.link;
  show('link', [text]);
  byId('link').className = `state ${state}`;
  document.body.classList.toggle('stale', Boolean(status.failure));
  document.body.classList.toggle('no-agent', !status.isAgent);
  show('notices', status.notices.map(notice => element('p', 'notice', notice)));
  show('health', status.health);
  show('version', [status.answer && `ibs_exporter ${status.answer.version}`]);
}

/** @param {View} view */
function drawAnswers(view) {
  const overview = questions.overview.answer;
  const isGood = overview && !overview.failure;
  show('span', orFailure(overview, answer => span(view, answer)));
  show('findings', orFailure(questions.explain.answer, answer => findings(answer, view)));
  show('tabs', tabs(view));
  show('ranking', isGood ? rankingPanel(view, overview) : []);
  for (const name of /** @type {const} */ (['tiles', 'matrix', 'sources', 'readings'])) {
    show(name, isGood ? host[name](overview) : []);
  }
  if (!isGood) return;
  show('title', host.title(overview));
  document.title = `${inert(overview.host || 'Recording')} · ibs_exporter`;
  document.body.classList.toggle('no-memory', !overview.samples_memory);
}

/**
 * @param {View} view
 * @param {boolean} isLive
 */
function askQuestions(view, isLive) {
  const range = selectedRange(view), by = subjectOf(view), baseline = asBaseline(baselineRange(view));
  const mayChange = isLive && isOpen(range), isCompared = baseline['baseline.start'] && by !== 'cacheline';
  // Without an end, the question stays the same while the newest minute fills.
  const common = {start: range && iso(range.start), end: range && view.start && iso(range.end), sampler: view.sampler};
  // A restart changes a process's id, so a comparison goes by its name.
  const process = by === 'cgroup' ? {} : view.pid && !isCompared ? {pid: view.pid} : {process: view.process};
  return Promise.all([
    questions.overview.update(`v1/overview?${queryOf(common)}`, mayChange),
    by !== 'node' && questions.ranking.update(`v1/${isCompared ? 'diff' : 'top'}?${queryOf({
      by, ...common, ...isCompared && baseline, cpu_node: view.node, cgroup: view.cgroup, ...process, limit: limitOf(view)})}`, mayChange),
    questions.explain.update(`v1/explain?${queryOf({...common, ...baseline, cgroup: view.cgroup})}`, mayChange)]);
}

/** @param {boolean} isAsked by the user, and not by the clock */
async function refresh(isAsked) {
  const view = currentView(), number = ++refreshes, main = /** @type {HTMLElement} */ (document.querySelector('main'));
  const isLive = status.isAgent;
  if (isAsked) main.setAttribute('aria-busy', 'true');
  await updateTimeline(view, isLive && !isAsked);
  if (number !== refreshes) return;
  drawTimeline();
  await askQuestions(view, isLive);
  if (number !== refreshes) return;
  const hadFocus = document.activeElement !== document.body;
  setUserWaiting(isAsked);
  drawAnswers(view);
  setUserWaiting(false);
  main.removeAttribute('aria-busy');
  // The link that was followed may have gone with its panel.
  if (isRankingWanted || (hadFocus && document.activeElement === document.body)) {
    /** @type {HTMLElement} */ (document.querySelector('[aria-current]')).focus({preventScroll: true});
  }
  if (isRankingWanted) byId('tabs').scrollIntoView({block: 'center'});
  isRankingWanted = false;
}

/** @param {() => Promise<unknown>} step */
async function repeat(step) {
  for (;;) {
    await step().catch(reportError);
    await new Promise(done => setTimeout(done, POLL_MS));
  }
}

addEventListener('hashchange', () => {
  takeToken();
  refresh(true);
});
addEventListener('click', ({target}) => {
  isRankingWanted = target instanceof Element && Boolean(target.closest('.to-ranking'));
});

takeToken();
repeat(async () => {
  await status.update();
  drawStatus();
});
repeat(async () => {
  const isFirst = !refreshes;
  if (isFirst || !(document.hidden || status.failure || document.querySelector('[aria-busy]'))) await refresh(isFirst);
});
