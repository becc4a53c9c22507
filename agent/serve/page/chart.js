// Draws the timeline, in real pixels so that its labels are as large on a phone.

import {percent, short, whole} from './draw.js';
import {DAY, HOUR, MINUTE, clockOf, dayOf} from './times.js';

/** @typedef {import('./api.js').Answer} Answer */
/** @typedef {import('./times.js').Range} Range */
/** @typedef {Range & {figures: Answer}} Point */
/** @typedef {{label: string, format(value: number | null | undefined): string,
 *   valueOf(point: Point): number | null | undefined}} Series */

const HEIGHT = 170, LEFT = 46, RIGHT = 8, TOP = 18, BOTTOM = HEIGHT - 22;
const TICKS = [1000, 5000, 15_000, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR,
  DAY, 2 * DAY, 7 * DAY, 30 * DAY];
const TICK_PIXELS = 75;
const LEAST_GAP_MS = 2000;

/** @type {{[name: string]: [string, Series['format']]}} */
export const FIGURES = {
  load_cycles_per_kop: ['Load cycles for each 1,000 ops', whole],
  dram_latency_cycles: ['DRAM latency, in cycles', whole],
  remote_dram_share: ['Remote share of DRAM loads', percent],
  hitm_share: ['Contended share of timed loads', percent],
  dtlb_miss_share: ['TLB misses, as a share of loads', percent],
  dram_loads_per_second: ['DRAM loads each second', short],
  samples_per_second: ['Samples each second', short],
};

/** @param {Answer} reading */
export const readingName = ({family, name, unit}) =>
  `${{ibs_dram_bytes_total: 'DRAM ', ibs_link_bytes_total: 'Link '}[/** @type {string} */ (family)] ?? ''}${name}${unit ? ` (${unit})` : ''}`;

/**
 * All that these points have a value of, the most telling first.
 * @param {Point[]} points
 */
export function seriesOf(points) {
  /** @type {Map<string, Series>} */
  const all = new Map();
  for (const [name, [label, format]] of Object.entries(FIGURES)) {
    if (points.some(point => typeof point.figures[name] === 'number')) {
      all.set(name, {label, format, valueOf: point => point.figures[name]});
    }
  }
  for (const name of new Set(points.flatMap(point => point.figures.readings.map(readingName)))) {
    all.set(name, {label: `${name} each second`, format: short, valueOf: point => point.figures.readings
      .find((/** @type {Answer} */ one) => readingName(one) === name)?.per_second});
  }
  return all;
}

/**
 * @param {string} tag
 * @param {{[name: string]: string | number}} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...children);
  return made;
}

export class Scale {
  /**
   * @param {Range} shown
   * @param {number} width
   */
  constructor(shown, width) {
    this.shown = shown;
    this.width = width;
    this.pixelsPerMs = (width - LEFT - RIGHT) / Math.max(1, shown.end - shown.start);
  }

  /** @param {number} time */
  clamp(time) { return Math.min(this.shown.end, Math.max(this.shown.start, time)); }

  /** @param {number} time */
  x(time) { return Math.round(10 * (LEFT + (this.clamp(time) - this.shown.start) * this.pixelsPerMs)) / 10; }

  /** @param {number} x */
  time(x) { return this.clamp(this.shown.start + (x - LEFT) / this.pixelsPerMs); }
}

/**
 * @param {Scale} scale
 * @param {Range | undefined} range
 * @param {string} kind
 * @param {string} label shown where it fits
 */
function band(scale, range, kind, label = '') {
  if (!range || range.end <= scale.shown.start || range.start >= scale.shown.end) return [];
  const x = scale.x(range.start), width = Math.max(2, scale.x(range.end) - x);
  return [shape('rect', {class: kind, x, width, y: TOP, height: BOTTOM - TOP}, shape('title', {}, label)),
    ...width > 7 * label.length ? [shape('text', {x: x + width / 2, y: TOP + 14, 'text-anchor': 'middle'}, label)] : []];
}

/** @param {Scale} scale */
function timeAxis(scale) {
  const step = TICKS.find(one => one * scale.pixelsPerMs >= TICK_PIXELS) ?? 365 * DAY;
  const offset = MINUTE * new Date(scale.shown.start).getTimezoneOffset(), labels = [];
  for (let time = Math.ceil((scale.shown.start - offset) / step) * step + offset; time <= scale.shown.end; time += step) {
    const x = scale.x(time), clock = clockOf(time, step < MINUTE);
    labels.push(shape('line', {x1: x, x2: x, y1: BOTTOM, y2: BOTTOM + 4}),
      shape('text', {x, y: HEIGHT - 5, 'text-anchor': x > scale.width - 25 ? 'end' : 'middle'},
        step >= DAY || clock === '00:00' ? dayOf(time).slice(5) : clock));
  }
  return labels;
}

/**
 * Gaps, pauses and starts of the agent.
 * @param {Scale} scale
 * @param {Point[]} points
 */
function events(scale, points) {
  const [gaps, pauses, starts] = /** @type {Range[][]} */ ([[], [], []]);
  let labelled = -Infinity;
  points.forEach((point, index) => {
    const before = points[index - 1], started = Date.parse(point.figures.agent_start);
    if (before && point.start - before.end >= LEAST_GAP_MS) gaps.push({start: before.end, end: point.start});
    if (point.figures.paused_share > 0.01 && pauses.at(-1)?.end === point.start) pauses[pauses.length - 1].end = point.end;
    else if (point.figures.paused_share > 0.01) pauses.push({start: point.start, end: point.end});
    if (before && started === scale.clamp(started)) starts.push({start: started, end: started});
  });
  return [...gaps.flatMap(gap => band(scale, gap, 'gap', 'no data')),
    ...pauses.flatMap(pause => band(scale, pause, 'pause', 'paused')),
    ...starts.flatMap(({start}) => {
      const x = scale.x(start), hasRoom = x - labelled > 50;
      labelled = hasRoom ? x : labelled;
      return [shape('line', {class: 'restart', x1: x, x2: x, y1: TOP - 3, y2: BOTTOM}),
        shape('text', {x: Math.min(x, scale.width - 25), y: TOP - 7, 'text-anchor': 'middle'}, hasRoom ? 'restart' : '')];
    })];
}

/**
 * @param {Scale} scale
 * @param {Point[]} points in order
 * @param {Series | undefined} series
 * @param {{selected?: Range, baseline?: Range}} ranges
 */
export function chart(scale, points, series, {selected, baseline}) {
  const shown = points.filter(point => point.end > scale.shown.start && point.start < scale.shown.end);
  const values = shown.map(point => series?.valueOf(point));
  const highest = Math.max(0, ...values.map(value => value ?? 0)) || 1;
  const decade = 10 ** Math.floor(Math.log10(highest / 3));
  const step = decade * ([1, 2, 2.5, 5].find(factor => 3 * factor * decade >= highest) ?? 10);
  /** @type {(value: number) => number} */
  const y = value => Math.round(10 * (BOTTOM - (BOTTOM - TOP) * value / (3 * step))) / 10;
  let area = '', line = '';
  shown.forEach((point, index) => {
    const value = values[index], left = scale.x(point.start), right = Math.max(left + 0.5, scale.x(point.end));
    if (typeof value !== 'number') return;
    const isJoined = typeof values[index - 1] === 'number' && point.start - shown[index - 1].end < LEAST_GAP_MS;
    area += `M${left} ${BOTTOM}V${y(value)}H${right}V${BOTTOM}`;
    line += `${isJoined ? 'L' : 'M'}${left} ${y(value)}H${right}`;
  });
  return shape('svg', {width: scale.width, height: HEIGHT, role: 'img', 'aria-label': series?.label ?? 'Nothing was measured'},
    ...[0, 1, 2, 3].map(tick => tick * step).flatMap(value => [
      shape('line', {x1: LEFT, x2: scale.width - RIGHT, y1: y(value), y2: y(value)}),
      shape('text', {x: LEFT - 6, y: y(value) + 4, 'text-anchor': 'end'},
        series?.format === percent ? `${short(100 * value)}%` : short(value))]),
    ...timeAxis(scale), shape('path', {class: 'area', d: area}), ...events(scale, points),
    ...band(scale, baseline, 'baseline', 'baseline'), ...band(scale, selected, 'selected'),
    shape('path', {class: 'line', d: line}));
}
