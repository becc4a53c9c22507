// Elements and figures. Text goes in only as text nodes, so no name can become markup.

/** @typedef {Node | string | false | null | undefined} Child Those that are false are left out. */
/** @typedef {number | null | undefined} Figure */

/** A name may hold characters that would hide or reverse the text around it. */
const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu;

/** @param {string} text */
export const inert = text =>
  text.replace(CONTROLS, one => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);

/**
 * @param {string} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) {
    if (child) made.append(typeof child === 'string' ? inert(child) : child);
  }
  return made;
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} text */
export const remark = text => element('p', 'quiet', text);

/**
 * @param {string} href
 * @param {Child[]} children
 */
export const link = (href, ...children) => Object.assign(element('a', '', ...children), {href});

/**
 * The exact figures stand in data attributes, for scripts.
 * @param {HTMLElement} made
 * @param {{[name: string]: string | number}} data
 */
export function withData(made, data) {
  Object.assign(made.dataset, data);
  return made;
}

/** @param {string} text as the agent writes it for a log */
export function sentence(text) {
  const words = text.trim().replace(/\s+/g, ' ');
  return words && `${words[0].toUpperCase()}${words.slice(1)}${words.endsWith('.') ? '' : '.'}`;
}

const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
const plain = new Intl.NumberFormat('en', {maximumFractionDigits: 0});

/** @type {(format: (value: number) => string) => (value: Figure) => string} */
const orDash = format => value => typeof value === 'number' ? format(value) : '–';
export const short = orDash(value => compact.format(value).replace('B', 'G'));
export const whole = orDash(value => plain.format(value));
export const percent = orDash(share => `${(100 * share).toFixed(1)}%`);

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {number} share */
export function shareBar(share) {
  const fill = element('i', '');
  fill.style.width = `${100 * share}%`;
  return element('span', '', element('span', 'bar', fill), element('span', 'share', percent(share)));
}

/**
 * @param {string[]} headings
 * @param {Child[]} rows
 */
export const table = (headings, rows) => element('table', '',
  headings.length > 0 && element('tr', '', ...headings.map(text => element('th', '', text))), ...rows);

/** @param {Child[]} cells */
export const row = (...cells) => element('tr', '', ...cells.map(
  cell => cell instanceof HTMLTableCellElement ? cell : element('td', '', cell)));

let isUserWaiting = true;

/** @param {boolean} value false while the page only follows the agent */
export function setUserWaiting(value) { isUserWaiting = value; }

/**
 * Replaces a panel's contents, but keeps what the user has selected, focused or opened there.
 * @param {string} id
 * @param {Child[]} children
 */
export function show(id, children) {
  const panel = byId(id), made = element('div', '', ...children), selection = getSelection();
  const isSelected = selection && !selection.isCollapsed && selection.containsNode(panel, true);
  if (panel.querySelector('details[open]')) made.querySelector('details')?.setAttribute('open', '');
  if (made.innerHTML === panel.innerHTML || (isSelected && !isUserWaiting)) return;

  const focused = panel.contains(document.activeElement) ? document.activeElement : null;
  panel.replaceChildren(...made.childNodes);
  if (!focused || focused === panel) return;
  const stops = /** @type {HTMLElement[]} */ ([...panel.querySelectorAll('a, summary')]);
  (stops.find(stop => stop.textContent === focused.textContent) ?? stops[0])?.focus({preventScroll: true});
}
