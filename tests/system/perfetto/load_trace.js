// usage: node load_trace.js FOLDER TRACE...
//
// Loads each trace in Perfetto's trace processor, and fails if that reports an error, loses a
// slice or finds one that does not nest.
// FOLDER is that of Perfetto's web interface, with engine_bundle.js and trace_processor.wasm.
'use strict';

const assert = require('node:assert');
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');

// Numbers from Perfetto's trace_processor.proto.
const STREAM_MESSAGE = 1;
const [RPC_REQUEST, RPC_APPEND_DATA, RPC_QUERY_ARGS, RPC_QUERY_RESULT] = [2, 101, 103, 203];
const [METHOD_APPEND, METHOD_FINALIZE, METHOD_QUERY] = [1, 2, 3];
const [QUERY_SQL, RESULT_ERROR, RESULT_BATCH, BATCH_STRINGS] = [1, 2, 3, 5];
const LENGTH_DELIMITED = 2;

function varint(number) {
  return number < 128 ? [number] : [128 + number % 128, ...varint(Math.floor(number / 128))];
}

// One field of a protocol buffer, which holds a number or bytes.
function field(id, value) {
  if (typeof value === 'number') return Buffer.from([...varint(8 * id), ...varint(value)]);
  return Buffer.concat([Buffer.from([...varint(8 * id + LENGTH_DELIMITED), ...varint(value.length)]), value]);
}

// The bytes of each field with this id. The other fields of our replies are bytes or varints.
function fieldsOf(message, id) {
  let at = 0;
  const takeVarint = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * takeVarint());
  const found = [];
  while (at < message.length) {
    const [tag, number] = [takeVarint(), takeVarint()];
    if (tag % 8 !== LENGTH_DELIMITED) continue;
    if (tag >> 3 === id) found.push(message.subarray(at, at + number));
    at += number;
  }
  return found;
}

// Runs the bundle as the web worker that it expects to be. Returns a function that makes one call.
async function startEngine(folder) {
  const worker = {
    console: {log() {}, warn() {}, error: console.error},
    Uint8Array, TextDecoder, crypto, performance, setTimeout,
    location: {href: 'bundle'},
    importScripts() {},
    XMLHttpRequest: class {
      open(method, name) {
        this.response = fs.readFileSync(path.join(folder, name));
      }
      send() {}
    },
  };
  worker.self = worker;
  vm.runInNewContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'), worker);
  // The bundle finishes starting in a promise that it does not hand out.
  await new Promise((resolve) => setTimeout(resolve));
  const replies = [];
  const port = {postMessage: (bytes) => replies.push(bytes)};
  worker.onmessage({data: port});
  return (method, ...fields) => {
    port.onmessage({data: field(STREAM_MESSAGE, Buffer.concat([field(RPC_REQUEST, method), ...fields]))});
    return fieldsOf(Buffer.concat(replies.splice(0)), STREAM_MESSAGE);
  };
}

// The rows of a query that has one column of text.
function query(call, sql) {
  const results = call(METHOD_QUERY, field(RPC_QUERY_ARGS, field(QUERY_SQL, Buffer.from(sql))))
      .flatMap((reply) => fieldsOf(reply, RPC_QUERY_RESULT));
  assert.equal(results.flatMap((result) => fieldsOf(result, RESULT_ERROR)).join(), '');
  return results.flatMap((result) => fieldsOf(result, RESULT_BATCH))
      .flatMap((batch) => fieldsOf(batch, BATCH_STRINGS))
      .flatMap((strings) => strings.toString().split('\0').slice(0, -1));
}

async function check(folder, file) {
  const call = await startEngine(folder);
  const trace = fs.readFileSync(file);
  call(METHOD_APPEND, field(RPC_APPEND_DATA, trace));
  call(METHOD_FINALIZE);
  const events = JSON.parse(trace).traceEvents;
  const slices = events.filter((event) => event.ph === 'X' || event.ph === 'b');
  const total = events.reduce((sum, {ph, ts, dur}) => {
    return sum + ({X: 1, b: -1, e: 1}[ph] ?? 0) * Math.floor(1000 * (dur ?? ts ?? 0));
  }, 0);
  assert.ok(slices.length > 0);
  assert.deepEqual(query(call, `select name from stats where severity != 'info' and value > 0`), []);
  assert.deepEqual(query(call, `select count(*) || ' slices of ' || sum(dur) || ' ns' from slice`),
      [`${slices.length} slices of ${total} ns`]);
  assert.deepEqual(query(call, `select inner_one.name || ' sticks out of ' || outer_one.name
      from slice inner_one join slice outer_one on inner_one.parent_id = outer_one.id
      where inner_one.ts + inner_one.dur > outer_one.ts + outer_one.dur`), []);
  console.log(`${path.basename(file)}: Perfetto has all ${slices.length} slices, and no error`);
}

async function main(folder, ...files) {
  for (const file of files) await check(folder, file);
}

main(...process.argv.slice(2));
