// The timeline's points, and the ways to choose a range: the pointer, the keys and typed times.

import {ask, queryOf} from './api.js';
import {Scale, chart, seriesOf} from './chart.js';
import {byId, inert, link, percent, sentence, show} from './draw.js';
import {DAY, HOUR, MINUTE, around, iso, parseRange, rangeOf, rangeText} from './times.js';
import {currentView, go, hrefOf} from './view.js';

/** @typedef {import('./times.js').Range} Range */
/** @typedef {import('./view.js').View} View */

const USUAL_MINUTES = 10;
const CLICK_PIXELS = 4;

const area = byId('timeline');
const figure = /** @type {HTMLSelectElement} */ (byId('figure'));
const last = /** @type {HTMLSelectElement} */ (byId('last'));

/** @type {import('./chart.js').Point[]} */
let points = [];
/** @type {Range | undefined} */
let held;
/** @type {string | undefined} the question that the points answer */
let loaded;
/** @type {import('./chart.js').Series | undefined} */
let series;
/** @type {{x: number, isBaseline: boolean, range: Range} | undefined} */
let drag;

/**
 * The last day, unless the user has zoomed or has selected something older.
 * @param {View} view
 * @returns {Range}
 */
function shownRange(view) {
  const {start, end} = held ?? {start: 0, end: 1};
  const oldest = Math.min(end - DAY, selectedRange(view)?.start ?? Infinity, baselineRange(view)?.start ?? Infinity);
  return rangeOf(view.from, view.to) ?? {start: Math.max(start, oldest), end};
}

/**
 * A shorter range has finer points. It starts at a whole hour, so that it changes seldom.
 * @param {View} view
 */
function questionOf(view) {
  const {start, end} = shownRange(view);
  return {cgroup: view.cgroup, cpu_node: view.node, sampler: view.sampler, start: iso(start - start % HOUR),
    end: rangeOf(view.from, view.to) && iso(end + MINUTE)};
}

/** @param {View} question */
async function askTimeline(question) {
  const answer = await ask(`v1/timeline?${queryOf(question)}`);
  if (!answer.failure) held = rangeOf(answer.oldest, answer.newest);
  return answer;
}

/**
 * Only the newest points change, so it asks for all of them only for a new question.
 * @param {View} view
 * @param {boolean} mayChange
 */
export async function updateTimeline(view, mayChange) {
  if (!held) await askTimeline({start: '-1m'});
  const question = questionOf(view), query = queryOf(question), isNew = query !== loaded;
  if (!held || !(isNew || mayChange)) return;
  const from = isNew ? undefined : points.at(-2)?.start;
  const answer = await askTimeline(from ? {...question, start: iso(from)} : question);
  if (isNew) byId('mistake').textContent = sentence(answer.failure ?? '');
  if (answer.failure || query !== queryOf(questionOf(currentView()))) return;
  loaded = query;
  /** @type {typeof points} */
  const fresh = answer.points.map((/** @type {import('./api.js').Answer} */ figures) =>
    ({start: Date.parse(figures.start), end: Date.parse(figures.end), figures}));
  const first = Math.min(...fresh.map(point => point.start));
  points = [...from ? points.filter(point => point.start < first) : [], ...fresh].sort((a, b) => a.start - b.start);
}

/**
 * None for a recording, which has no minutes to choose from.
 * @param {View} view
 * @returns {Range | undefined}
 */
export function selectedRange(view) {
  const minutes = Number(view.last) > 0 ? Math.min(Number(view.last), 1e6) : USUAL_MINUTES;
  if (!held) return undefined;
  return rangeOf(view.start, view.end) ??
    {start: Math.floor(held.end / MINUTE - minutes) * MINUTE, end: Math.ceil(held.end / MINUTE) * MINUTE};
}

/**
 * Whether minutes may still be added to it.
 * @param {Range | undefined} range
 */
export const isOpen = range => !range || !held || range.end >= held.end;

/** @param {View} view */
export const baselineRange = view => rangeOf(view['baseline.start'], view['baseline.end']);

/** @type {(range: Range | undefined) => View} */
export const asBaseline = range =>
  ({'baseline.start': range && iso(range.start), 'baseline.end': range && iso(range.end)});
/** @type {(range: Range) => View} */
export const asSelection = ({start, end}) => ({start: iso(start), end: iso(end), last: undefined});

const scaleNow = () => new Scale(shownRange(currentView()), area.clientWidth);

/**
 * @param {Range} range
 * @param {number} factor of its length, which is added on each side
 */
function zoomed({start, end}, factor) {
  const margin = Math.round(factor * (end - start));
  return hrefOf({from: iso(Math.max(held?.start ?? 0, start - margin)), to: iso(Math.min(held?.end ?? 0, end + margin))});
}

/** @param {number} time */
const pointAt = time => points.find(point => point.start <= time && time < point.end);

/** @param {number} time */
function readOut(time) {
  const point = pointAt(time), paused = point?.figures.paused_share;
  byId('readout').textContent = !point || !series ? 'No data at this time.'
    : `${rangeText(point)}: ${series.format(series.valueOf(point))}${paused > 0.01 ? `, paused for ${percent(paused)} of it` : ''}`;
}

export function drawTimeline() {
  const view = currentView(), all = seriesOf(points), selected = selectedRange(view);
  byId('time').hidden = !selected;
  if (!selected || !held) return;
  const name = view.figure && all.has(view.figure) ? view.figure : [...all.keys()][0], scale = scaleNow();
  series = all.get(name);
  if (String([...figure.options].map(option => option.value)) !== String([...all.keys()])) {
    figure.replaceChildren(...[...all].map(([value, {label}]) => new Option(inert(label), value)));
  }
  figure.value = name;
  figure.hidden = !all.size;
  last.value = view.start ? '' : view.last ?? String(USUAL_MINUTES);
  show('zoom', [link(zoomed(selected, 1), 'Zoom in'), link(zoomed(scale.shown, 1.5), 'Zoom out'), link(zoomed(held, 0), 'All')]);
  area.replaceChildren(chart(scale, points, series, {
    selected: drag && !drag.isBaseline ? drag.range : selected,
    baseline: drag?.isBaseline ? drag.range : baselineRange(view)}));
}

/** @param {PointerEvent} event */
const xOf = event => event.clientX - area.getBoundingClientRect().left;

/**
 * Whole minutes between two places, or the five around a click.
 * @param {number} from
 * @param {number} to
 */
function rangeBetween(from, to) {
  const scale = scaleNow(), [start, end] = [Math.min(from, to), Math.max(from, to)].map(x => scale.time(x) / MINUTE);
  return Math.abs(to - from) < CLICK_PIXELS ? around(Math.floor(start) * MINUTE)
    : {start: Math.round(start) * MINUTE, end: Math.max(Math.round(start) + 1, Math.round(end)) * MINUTE};
}

area.addEventListener('pointerdown', event => {
  if (event.button) return;
  drag = {x: xOf(event), isBaseline: event.shiftKey, range: rangeBetween(xOf(event), xOf(event))};
  area.setPointerCapture(event.pointerId);
});
area.addEventListener('pointermove', event => {
  readOut(scaleNow().time(xOf(event)));
  if (!drag) return;
  drag.range = rangeBetween(drag.x, xOf(event));
  drawTimeline();
});
area.addEventListener('pointerup', () => {
  if (drag) go((drag.isBaseline ? asBaseline : asSelection)(drag.range));
  drag = undefined;
});
area.addEventListener('pointercancel', () => { drag = undefined; });

area.addEventListener('keydown', event => {
  const range = selectedRange(currentView()), direction = {ArrowLeft: -1, ArrowRight: 1}[event.key];
  if (!range || !held || !direction || event.altKey) return;
  const length = range.end - range.start;
  const moved = event.shiftKey ? {start: range.start, end: Math.max(range.start + MINUTE, range.end + direction * MINUTE)}
    : {start: range.start + direction * length, end: range.end + direction * length};
  event.preventDefault();
  if (moved.end <= held.start || moved.start >= held.end) return;
  readOut(moved.end - MINUTE);
  go(asSelection(moved));
});

for (const id of ['range', 'baseline']) {
  const input = /** @type {HTMLInputElement} */ (byId(id));
  input.onkeydown = event => {
    if (event.key !== 'Enter' || !held) return;
    const range = parseRange(input.value, held.end), isHeld = range && range.start < held.end && range.end > held.start;
    byId('mistake').textContent = isHeld ? '' : range ? `Nothing is held of that time. The history runs from ${rangeText(held)}.`
      : 'Type a time such as 03:12, 03:12 UTC or 2026-03-01 03:12, or two in order with “to” between them.';
    if (!isHeld) return;
    input.value = '';
    go({...(id === 'range' ? asSelection : asBaseline)(range), from: undefined, to: undefined});
  };
}

figure.onchange = () => go({figure: figure.value});
last.onchange = () => go({last: last.value, start: undefined, end: undefined, from: undefined, to: undefined});
addEventListener('resize', drawTimeline);
