// Whether the figures are fresh, and what is wrong with the agent: the answer of /v1/status.

import {ask} from './api.js';
import {element, row, sentence, table, withData} from './draw.js';
import {clockOf, dayOf} from './times.js';

/** @typedef {import('./api.js').Answer} Answer */

const ANSWER_LIMIT_MS = 5000;
const STALE_WINDOWS = 3;

/** @param {Answer} collector */
const whyAndFix = ({cause, fix}) => `${sentence(cause)}${fix ? ` Fix: ${fix}.` : ''}`;

export class Status {
  /** @type {Answer | undefined} the last that came */
  answer;
  failure = '';
  freshAt = 0;
  hasRestarted = false;

  get isAgent() { return Boolean(this.answer?.collectors); }

  async update() {
    const answer = await ask('v1/status', ANSWER_LIMIT_MS), before = this.answer, now = Date.now();
    this.failure = answer.failure ?? '';
    if (this.failure) return;
    this.answer = answer;
    this.hasRestarted ||= Boolean(before) && before?.run_id !== answer.run_id;
    if (!this.isAgent || answer.sequence !== before?.sequence || answer.run_id !== before?.run_id) this.freshAt = now;
    else if (now - this.freshAt > ANSWER_LIMIT_MS + 1000 * STALE_WINDOWS * answer.window_seconds) {
      this.failure = answer.problem ?? 'the agent answers, but has closed no window since';
    }
  }

  /** @returns {[text: string, state: string]} */
  get link() {
    const collectors = this.answer?.collectors ?? {};
    if (this.failure) return [this.answer ? `stale since ${clockOf(this.freshAt, true)}` : 'not connected', 'failed'];
    if (!this.isAgent) return [this.answer ? `from ${this.answer.source}` : 'connecting', ''];
    if (collectors.replay?.reason === 'finished') return ['ended', ''];
    return Object.values(collectors).some(one => one.state === 'paused') ? ['paused', 'paused'] : ['live', 'running'];
  }

  /** @returns {string[]} */
  get notices() {
    if (this.failure) {
      return [`${this.answer ? `These figures are from ${clockOf(this.freshAt, true)}. ` : ''}${sentence(this.failure)} The page keeps trying.`];
    }
    if (!this.answer || !this.isAgent) return [];
    const {collectors, problem, reload_successful: isReloaded, replay} = this.answer, {ibs, samplers} = collectors;
    const started = Date.parse(this.answer.started);
    const paused = Object.values(collectors).find(one => one.state === 'paused');
    return [
      problem && sentence(problem),
      paused && `Sampling is paused. ${whyAndFix(paused)}`,
      collectors.replay?.reason === 'finished' && 'The replay has ended, so no more samples will come.',
      this.hasRestarted && `The agent restarted at ${dayOf(started)} ${clockOf(started, true)}.`,
      isReloaded === false && 'The last reload failed, so the agent runs with its earlier configuration. Its log says why.',
      !replay && !paused && !ibs.up && `Memory is not being sampled. ${whyAndFix(ibs)}`,
      ['denied', 'failed'].includes(samplers.state) && samplers.cause !== ibs.cause && `Nothing else is being sampled. ${whyAndFix(samplers)}`,
    ].filter(Boolean);
  }

  get health() {
    /** @type {[string, Answer][]} */
    const shown = Object.entries(this.answer?.collectors ?? {});
    return [table([], shown.filter(([, one]) => one.reason !== 'replay').map(([name, one]) => withData(
      row(name, element('span', `state ${one.state}`, one.state), element('td', 'prose', whyAndFix(one))), {name})))];
  }
}
