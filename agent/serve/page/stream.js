// Follows /v1/stream, and decodes the fields of ibs.v1 that the page shows.

/** @typedef {{name: string, runId: string, version: string, vendor: string, microarch: string,
 *   replay: number, sockets: number, nodes: {id: number, cpus: number}[]}} Host */
/** @typedef {{source: number, loads: number, samples: number, hitm: number,
 *   latency: {count: number, sum: number}[]}} SourceCounts */
/** @typedef {{node: number, samples: number, lost: number, user: number, kernel: number,
 *   sources: SourceCounts[], numa: {node: number, loads: number, cycles: number}[]}} NodeWindow */
/** @typedef {{name: string, measures: number[], cpus: number, nodes: NodeWindow[]}} SamplerWindow */
/** @typedef {{cgroup: string, type: string, podName: string, podNamespace: string, vm: string,
 *   job: string, pendingId: string, namedIds: string[], samplers: {sampler: string,
 *   samples: number, events: number, hitm: number, loads: number[], cycles: number[]}[]}} Group */
/** @typedef {{socket: number, direction: string, bytes: number}} Traffic */
/** @typedef {{sequence: number, start: number, duration: number, counted: number,
 *   health: {collector: string, state: string, reason: string}[], samplers: SamplerWindow[],
 *   events: {name: string, unit: string, scale: number, nodes: {count: number}[]}[],
 *   dram: Traffic[], links: Traffic[], frequencies: {hertz: number}[], groups: Group[]}} Span */

/** @typedef {'number' | 'signed' | 'double' | 'text' | 'id' | 'numbers' | 'ids'} Scalar */
/** @typedef {{[field: number]: [string, Scalar | Schema]}} Schema A message is always a list. */

/** @type {Schema} */
const TRAFFIC = {1: ['socket', 'signed'], 2: ['direction', 'text'], 3: ['bytes', 'number']};
/** @type {Schema} */
const NODE = {
  1: ['node', 'signed'], 2: ['samples', 'number'], 3: ['lost', 'number'], 5: ['user', 'number'],
  6: ['kernel', 'number'],
  11: ['sources', {
    1: ['source', 'number'], 2: ['loads', 'number'], 3: ['samples', 'number'], 8: ['hitm', 'number'],
    9: ['latency', {1: ['count', 'number'], 2: ['sum', 'number']}]}],
  12: ['numa', {1: ['node', 'signed'], 3: ['loads', 'number'], 4: ['cycles', 'number']}],
};
/** @type {Schema} */
const GROUP = {
  1: ['cgroup', 'text'], 2: ['type', 'text'], 4: ['podName', 'text'], 5: ['podNamespace', 'text'],
  6: ['vm', 'text'], 7: ['job', 'text'], 8: ['pendingId', 'id'], 9: ['namedIds', 'ids'],
  10: ['samplers', {
    1: ['sampler', 'text'], 2: ['samples', 'number'], 3: ['events', 'number'], 4: ['hitm', 'number'],
    5: ['loads', 'numbers'], 6: ['cycles', 'numbers']}],
};
/** @type {Schema} */
const MESSAGE = {
  1: ['hosts', {
    1: ['name', 'text'], 2: ['runId', 'text'], 3: ['version', 'text'], 7: ['vendor', 'text'],
    8: ['microarch', 'text'], 9: ['nodes', {1: ['id', 'signed'], 3: ['cpus', 'number']}],
    12: ['replay', 'number'], 15: ['sockets', 'number']}],
  2: ['windows', {
    1: ['sequence', 'number'], 2: ['start', 'number'], 3: ['duration', 'number'],
    4: ['health', {1: ['collector', 'text'], 3: ['state', 'text'], 4: ['reason', 'text']}],
    5: ['samplers', {1: ['name', 'text'], 3: ['measures', 'numbers'], 4: ['cpus', 'number'], 8: ['nodes', NODE]}],
    7: ['events', {
      1: ['name', 'text'], 2: ['unit', 'text'], 3: ['scale', 'double'],
      4: ['nodes', {2: ['count', 'number']}]}],
    8: ['dram', TRAFFIC], 9: ['links', TRAFFIC], 10: ['frequencies', {2: ['hertz', 'number']}],
    11: ['groups', GROUP], 12: ['counted', 'number']}],
};

const FRAME_HEADER_BYTES = 5;
const RETRY_MS = 2000;
const utf8 = new TextDecoder();

class Reader {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) { this.bytes = bytes; }

  get isDone() { return this.at >= this.bytes.length; }

  varint() {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.bytes[this.at++] ?? 0;
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  /** @param {number} size */
  take(size) { return this.bytes.subarray(this.at, this.at += size); }
}

/**
 * @param {Scalar} kind
 * @param {bigint | Uint8Array} raw
 */
function scalar(kind, raw) {
  if (typeof raw === 'bigint') {
    return kind === 'id' ? String(raw) : Number(kind === 'signed' ? (raw >> 1n) ^ -(raw & 1n) : raw);
  }
  if (kind === 'text') return utf8.decode(raw);
  if (kind === 'double') return new DataView(raw.buffer, raw.byteOffset).getFloat64(0, true);
  const list = [];
  for (const packed = new Reader(raw); !packed.isDone;) {
    list.push(kind === 'ids' ? String(packed.varint()) : Number(packed.varint()));
  }
  return list;
}

/**
 * @param {Uint8Array} bytes
 * @param {Schema} schema
 */
function decode(bytes, schema) {
  /** @type {{[name: string]: any}} */
  const message = {};
  for (const [name, kind] of Object.values(schema)) {
    const isList = typeof kind !== 'string' || kind === 'numbers' || kind === 'ids';
    message[name] = isList ? [] : kind === 'text' || kind === 'id' ? '' : 0;
  }
  for (const reader = new Reader(bytes); !reader.isDone;) {
    const tag = Number(reader.varint()), type = tag & 7, field = schema[tag >> 3];
    const raw = type === 0 ? reader.varint()
      : reader.take(type === 2 ? Number(reader.varint()) : type === 1 ? 8 : 4);
    if (!field) continue;
    const [name, kind] = field;
    if (typeof kind === 'string') message[name] = scalar(kind, raw);
    else if (typeof raw !== 'bigint') message[name].push(decode(raw, kind));
  }
  return message;
}

/**
 * A browser refuses to fetch a relative URL from a page whose own URL holds a password.
 * @param {string} path
 */
export function get(path) {
  return fetch(new URL(path, location.origin + location.pathname), {cache: 'no-store'});
}

/** @param {ReadableStream<Uint8Array>} body */
async function* messagesOf(body) {
  let rest = new Uint8Array();
  for (const reader = body.getReader(); ;) {
    const {value} = await reader.read();
    if (!value) return;
    const bytes = new Uint8Array(rest.length + value.length);
    bytes.set(rest);
    bytes.set(value, rest.length);
    for (rest = bytes; rest.length >= FRAME_HEADER_BYTES;) {
      const end = FRAME_HEADER_BYTES + new DataView(rest.buffer, rest.byteOffset).getUint32(1);
      if (rest.length < end) break;
      if (rest[0] === 0) yield decode(rest.subarray(FRAME_HEADER_BYTES, end), MESSAGE);
      rest = rest.subarray(end);
    }
  }
}

/**
 * Starts with all that the agent holds, and resumes after every break.
 * @param {{host(host: Host): void, window(window: Span): void, broken(): void}} listener
 */
export async function follow(listener) {
  for (let runId = '', after = 0; ; await new Promise(done => setTimeout(done, RETRY_MS))) {
    try {
      const response = await get(`v1/stream?run_id=${runId}&after=${after}`);
      if (!response.ok || !response.body) throw new Error(response.statusText);
      for await (const {hosts: [host], windows: [window]} of messagesOf(response.body)) {
        if (host && host.runId !== runId) [runId, after] = [host.runId, 0];
        if (host) listener.host(host);
        if (window) after = window.sequence;
        if (window) listener.window(window);
      }
    } catch (error) {
      console.debug(error);
    }
    listener.broken();
  }
}
