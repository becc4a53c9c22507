// Elements and figures. Text goes in only as text nodes, so no name can become markup.

/** @typedef {Node | string} Child */

/**
 * @param {string} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), {className});
  made.append(...children);
  return made;
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} text */
export const remark = text => element('p', 'quiet', text);

const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
const plain = new Intl.NumberFormat('en', {maximumFractionDigits: 0});

/** @type {(format: (value: number) => string) => (value: number) => string} */
const orDash = format => value => Number.isFinite(value) ? format(value) : '–';
export const short = orDash(value => compact.format(value).replace('B', 'G'));
export const whole = orDash(value => plain.format(value));
export const percent = orDash(share => `${(100 * share).toFixed(1)}%`);

/** @param {number} share */
export function bar(share) {
  const fill = element('i', '');
  fill.style.width = `${100 * share}%`;
  return element('span', 'bar', fill);
}

/**
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
export function table(headings, rows) {
  const head = headings.length ? [element('tr', '', ...headings.map(text => element('th', '', text)))] : [];
  return element('table', '', ...head, ...rows);
}

/**
 * The exact figures stand in data attributes, for scripts.
 * @param {{[name: string]: string | number}} data
 * @param {(Child | Child[])[]} cells
 */
export function row(data, ...cells) {
  const made = element('tr', '', ...cells.map(
    cell => cell instanceof HTMLTableCellElement ? cell : element('td', '', ...[cell].flat())));
  Object.assign(made.dataset, data);
  return made;
}

/**
 * @param {string} tag
 * @param {{[name: string]: string | number}} attributes
 * @param {Child[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...children);
  return made;
}

/**
 * @param {number[]} times in milliseconds
 * @param {Map<string, number[]>} lines NaN where there is no value
 */
export function chart(times, lines) {
  const box = {width: 700, height: 205, left: 42, right: 692, top: 8, bottom: 184};
  const highest = Math.max(1, ...[...lines.values()].flat().filter(Number.isFinite));
  const decade = 10 ** Math.floor(Math.log10(highest / 4));
  const step = decade * ([1, 2, 2.5, 5].find(factor => 4 * factor * decade >= highest) ?? 10);
  const first = times[0], last = times[times.length - 1];
  /** @type {(time: number) => number} */
  const x = time => box.left + (box.right - box.left) * (time - first) / (last - first || 1);
  /** @type {(value: number) => number} */
  const y = value => box.bottom - (box.bottom - box.top) * value / (4 * step);
  const svg = shape('svg', {viewBox: `0 0 ${box.width} ${box.height}`, role: 'img',
    'aria-label': 'Mean load latency over time'});
  for (const value of [0, 1, 2, 3, 4].map(tick => tick * step)) {
    svg.append(shape('line', {x1: box.left, x2: box.right, y1: y(value), y2: y(value)}),
      shape('text', {x: box.left - 6, y: y(value) + 4, 'text-anchor': 'end'}, whole(value)));
  }
  ['start', 'middle', 'end'].forEach((anchor, index) => {
    const time = first + (last - first) * index / 2;
    svg.append(shape('text', {x: x(time), y: box.height - 4, 'text-anchor': anchor},
      new Date(time).toLocaleTimeString('en-GB')));
  });
  for (const [name, values] of lines) {
    const d = values.map((value, index) => Number.isFinite(value)
      ? `${Number.isFinite(values[index - 1]) ? 'L' : 'M'}${x(times[index])} ${y(value)}h0` : '');
    svg.append(shape('path', {class: name, d: d.join('')}));
  }
  const legend = [...lines.keys()].map(name => element('span', `source ${name}`, name));
  return [svg, element('div', 'legend', ...legend)];
}
