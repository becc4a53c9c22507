// Asks the agent, or `view`.

/** @typedef {{[member: string]: any}} Answer The JSON of docs/page.md. */
/** @typedef {{[name: string]: string | undefined}} Parameters */

const ANSWER_LIMIT_MS = 120_000;
const LONGEST_PAUSE_MS = 60_000;
/** An open page waits this many times as long as an answer took, to spare the agent. */
const PAUSE_FACTOR = 30;

/** Out of the URL, so that a link in a ticket does not hold it. */
export function takeToken() {
  const fragment = new URLSearchParams(location.hash.slice(1)), token = fragment.get('token');
  if (!token) return;
  localStorage.setItem('token', token);
  fragment.delete('token');
  history.replaceState(null, '', `#${fragment}`);
}

/** @param {Parameters} parameters those that are empty are left out */
export const queryOf = parameters => String(new URLSearchParams(
  Object.entries(parameters).flatMap(([name, value]) => value ? [[name, value]] : [])));

/** @param {Response} response */
async function whyRefused(response) {
  if (response.status === 401) return 'this needs a password; load the page again to be asked for it';
  return response.headers.get('Content-Type')?.startsWith('text/plain')
    ? response.text() : `a proxy answered with status ${response.status}`;
}

/**
 * @param {string} path
 * @param {number} limit in milliseconds
 * @returns {Promise<Answer>} If there is no answer, it has only `failure` and perhaps `status`.
 */
export async function ask(path, limit = ANSWER_LIMIT_MS) {
  const token = localStorage.getItem('token'), patience = new AbortController(), {signal} = patience;
  const timer = setTimeout(() => patience.abort(), limit);
  try {
    // A browser refuses to fetch a relative URL from a page whose own URL holds a password.
    const response = await fetch(new URL(path, location.origin + location.pathname),
      {cache: 'no-store', signal, headers: token ? {'X-Ibs-Token': token} : {}});
    return response.ok ? await response.json() : {failure: await whyRefused(response), status: response.status};
  } catch {
    return {failure: signal.aborted ? `no answer came within ${limit / 1000} seconds` : 'the connection failed'};
  } finally {
    clearTimeout(timer);
  }
}

/** The latest answer for one panel. */
export class Question {
  /** @type {Answer | undefined} */
  answer;
  path = '';
  dueAt = 0;
  pending = Promise.resolve();

  /**
   * @param {string} path
   * @param {boolean} mayChange whether the same question may have another answer by now
   */
  update(path, mayChange) {
    const isSame = path === this.path;
    if (!isSame || (performance.now() >= this.dueAt && (mayChange || this.answer?.failure))) {
      this.pending = this.fetch(path, isSame);
    }
    return this.pending;
  }

  /**
   * @param {string} path
   * @param {boolean} isSame
   */
  async fetch(path, isSame) {
    this.path = path;
    this.dueAt = Infinity;
    const began = performance.now(), answer = await ask(path), now = performance.now();
    if (path !== this.path) return;
    this.dueAt = now + (answer.failure ? 0 : Math.min(LONGEST_PAUSE_MS, PAUSE_FACTOR * (now - began)));
    // The top of the page says when the agent is away, and until it is back old figures beat none.
    if (!isSame || !answer.failure || !this.answer || this.answer.failure) this.answer = answer;
  }
}
