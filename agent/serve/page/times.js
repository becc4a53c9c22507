// Times as people read and type them, in the browser's zone. All are in milliseconds.

/** @typedef {{start: number, end: number}} Range */

export const MINUTE = 60_000, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const TYPED = /^(?:(\d{4}-\d\d-\d\d)[ T]+)?(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?$/i;
const WITH_OFFSET = /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)? ?[+-]\d\d:\d\d$/i;
const UTC = /(?<=\d)\s*(?:UTC|Z)\b/gi;
/** A time of day that would be this long after the start was typed out of order. */
const LONGEST_OVERNIGHT = 20 * HOUR;

/** @param {number} number */
const two = number => String(number).padStart(2, '0');

/** @param {number} time */
export const iso = time => new Date(time).toISOString().replace('.000', '');

/** @param {number} time */
export function dayOf(time) {
  const date = new Date(time);
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

/** @param {number} time */
export function clockOf(time, withSeconds = time % MINUTE >= 1000) {
  const date = new Date(time);
  return `${two(date.getHours())}:${two(date.getMinutes())}${withSeconds ? `:${two(date.getSeconds())}` : ''}`;
}

/** @param {number} time */
const zoneOf = time => new Intl.DateTimeFormat('en-GB', {timeZoneName: 'short'})
  .formatToParts(time).find(part => part.type === 'timeZoneName')?.value;

/** @param {Range} range */
export const rangeText = ({start, end}) =>
  `${dayOf(start)} ${clockOf(start)} to ${dayOf(end) === dayOf(start) ? '' : `${dayOf(end)} `}${clockOf(end)} ${zoneOf(end)}`;

/**
 * @param {string | null | undefined} start
 * @param {string | null | undefined} end
 * @returns {Range | undefined}
 */
export function rangeOf(start, end) {
  const range = {start: Date.parse(start ?? ''), end: Date.parse(end ?? '')};
  return range.start <= range.end ? range : undefined;
}

/**
 * The five minutes around a time, as `--at` takes them.
 * @param {number} time
 */
export function around(time) {
  const minute = time - time % MINUTE;
  return {start: minute - 2 * MINUTE, end: minute + 3 * MINUTE};
}

/**
 * NaN if it is no time. A time of day is on the day of `near`, or on the one next to it.
 * @param {string} text
 * @param {number} near
 * @param {-1 | 1} side of `near` on which it must lie
 * @param {boolean} isUtc
 */
function parseTime(text, near, side, isUtc) {
  if (WITH_OFFSET.test(text)) return Date.parse(text.toUpperCase().replace(' ', 'T').replace(' ', ''));
  const [, day, hour, minute, second = '00'] = TYPED.exec(text) ?? [];
  /** @type {(time: number) => string} */
  const dayAt = time => isUtc ? iso(time).slice(0, 10) : dayOf(time);
  /** @type {(day: string) => number} */
  const on = day => Date.parse(`${day}T${hour?.padStart(2, '0')}:${minute}:${second}${isUtc ? 'Z' : ''}`);
  const time = on(day ?? dayAt(near));
  if (day) return Number.isFinite(time) && dayAt(time) === day ? time : NaN;
  return side * (time - near) < 0 ? on(dayAt(Date.parse(`${dayAt(near)}T12:00${isUtc ? 'Z' : ''}`) + side * DAY)) : time;
}

/**
 * @param {string} text one time, or two with "to" between them
 * @param {number} newest a time of day is the last such time up to this
 * @returns {Range | undefined}
 */
export function parseRange(text, newest) {
  const bare = text.replace(UTC, ''), isUtc = bare !== text;
  const [first, second, ...rest] = bare.trim().split(/\s*(?:to|–)\s*|\s+-\s+|(?<=^\d\d?:\d\d)-/i);
  const start = parseTime(first, newest, -1, isUtc);
  const range = second === undefined ? around(start) : {start, end: parseTime(second, start, 1, isUtc)};
  const isReversed = second?.includes('-') === false && range.end - range.start > LONGEST_OVERNIGHT &&
    dayOf(range.end) !== dayOf(range.start);
  return range.start < range.end && !rest.length && !isReversed ? range : undefined;
}
