// Draws the report of `triv2 run --timing-report`. Times in the data are in microseconds.
const LANE_HEIGHT = 24;
const AXIS_HEIGHT = 20;
const PIXELS_PER_TICK = 90;
// The timeline opens with about this many pixels for each turn, if it has too many to show at once.
const PIXELS_PER_TURN = 24;
const COLOURS = ['#2f6fd0', '#e08214', '#1b9e77', '#8e5bd0', '#a6761d', '#17a2b8', '#d95fa6', '#7f8c2b'];

const ms = (us) => (us === null ? '-' : (us / 1000).toFixed(3));
const colourOf = (model) => `--bound: ${COLOURS[model % COLOURS.length]}`;
const sumOf = (models, field) => models.reduce((sum, model) => sum + model[field], 0);

const COLUMNS = [
  ['Requests', (model) => count(model.requests)],
  ['Rate/s', (model) => model.rate_hz?.toFixed(1) ?? '-'],
  ['Median ms', (model) => ms(model.latency_us.median)],
  ['p99 ms', (model) => ms(model.latency_us.p99)],
  ['Max ms', (model) => ms(model.latency_us.max)],
  ['Max wait ms', (model) => ms(model.wait_us.max)],
  ['Timeouts', (model) => count(model.timeouts)],
];

function drawFigures(section, device) {
  for (const [name, value] of [
    ['Load', percent(device.load)],
    ['Over', `${(device.span_us / 1e6).toFixed(3)} s`],
    ['Requests', count(sumOf(device.models, 'requests'))],
    ['Timeouts', count(sumOf(device.models, 'timeouts'))],
    ['Late calls', count(device.late_calls)],
  ]) {
    const figure = add(section.querySelector('.figures'), 'div');
    add(figure, 'dt', {}, name);
    add(figure, 'dd', {}, value);
  }
  if (device.late_note) add(section.querySelector('.notes'), 'p', {class: 'warning'}, device.late_note);
}

function drawModels(section, {models}) {
  const head = section.querySelector('thead tr');
  add(head, 'th', {class: 'text'}, 'Model');
  for (const [heading] of COLUMNS) add(head, 'th', {}, heading);
  add(head, 'th', {class: 'text'}, 'Waited most for');
  models.forEach((model, index) => {
    const row = add(section.querySelector('tbody'), 'tr');
    add(row, 'td', {class: 'text name key', style: colourOf(index), title: model.name}, model.name);
    for (const [, format] of COLUMNS) add(row, 'td', {}, format(model));
    const [other] = model.waited_for;
    const waited = other ? `${other.name} (${ms(other.total_us)} ms in all)` : '-';
    add(row, 'td', {class: 'text name', title: waited}, waited);
  });
}

// Labels the times from `from` to `to` below `height`, at the places that `x` gives.
function drawAxis(svg, from, to, x, height) {
  const step = tickStep(to - from, Math.max((x(to) - x(from)) / PIXELS_PER_TICK, 1));
  for (let tick = Math.ceil(from / step); x(tick * step) < x(to) - 40; ++tick) {
    const at = x(tick * step);
    add(svg, 'line', {class: 'grid', x1: at, x2: at, y1: 0, y2: height + 4});
    add(svg, 'text', {x: at + 2, y: height + 14}, `${count(tick * step / 1000)} ms`);
  }
}

function drawLoad(holder, device) {
  const [left, top, height] = [36, 6, 96];
  const width = holder.clientWidth;
  holder.replaceChildren();
  const svg = add(holder, 'svg', {width, height: top + height + AXIS_HEIGHT});
  const x = (us) => left + us / Math.max(device.span_us, 1) * (width - left);
  const y = (share) => top + height * (1 - share);
  for (const share of [0, 0.5, 1]) {
    add(svg, 'line', {class: 'grid', x1: left, x2: width, y1: y(share), y2: y(share)});
    add(svg, 'text', {x: left - 4, y: y(share) + 4, 'text-anchor': 'end'}, `${100 * share}%`);
  }
  drawAxis(svg, 0, device.span_us, x, top + height);
  const stacked = [];
  device.models.forEach((model, index) => model.busy_us.forEach((busy, period) => {
    if (busy === 0) return;
    const from = period * device.period_us;
    const to = Math.min(from + device.period_us, device.span_us);
    const share = busy / (to - from);
    stacked[period] = (stacked[period] ?? 0) + share;
    const bar = add(svg, 'rect', {
      x: x(from), y: y(stacked[period]), width: x(to) - x(from), height: height * share, style: colourOf(index),
    });
    add(bar, 'title', {}, `${model.name}: ${percent(share)} from ${ms(from)} ms`);
  }));
}

function drawTurns(scroller, device, zoom) {
  const from = Math.min(...device.turns.map((turn) => turn[2]));
  const to = Math.max(from + 1, ...device.turns.map((turn) => turn[4]));
  const width = Math.floor(scroller.clientWidth * 2 ** zoom);
  const height = LANE_HEIGHT * device.models.length;
  const x = (us) => (us - from) / (to - from) * (width - 3);
  scroller.replaceChildren();
  const svg = add(scroller, 'svg', {width, height: height + AXIS_HEIGHT});
  drawAxis(svg, from, to, x, height);
  for (const [model, id, queued, started, ended, outcome] of device.turns) {
    const group = add(svg, 'g', {style: colourOf(model)});
    const bar = (start, end, kind, least) => add(group, 'rect', {
      class: kind, x: x(start), y: LANE_HEIGHT * model + 3, width: Math.max(x(end) - x(start), least), height: LANE_HEIGHT - 6,
    });
    if (started > queued) bar(queued, started, 'waiting', 0);
    if (ended > started) bar(started, ended, '', 1);
    if (outcome === 'timed_out' || outcome === 'failed') bar(ended, ended, 'missed', 3);
    add(group, 'title', {}, `${device.models[model].name}, request ${id}: ${outcome.replace('_', ' ')}\n` +
        `waited ${ms(started - queued)} ms, and ran for ${ms(ended - started)} ms from ${ms(started)} ms`);
  }
  return x;
}

function drawTimeline(figure, device) {
  const scroller = figure.querySelector('.scroller');
  const zoom = figure.querySelector('.zoom');
  for (const {name} of device.models) add(figure.querySelector('.blocks'), 'div', {title: name}, name);
  figure.querySelector('.about').textContent = device.has_all_turns ? '' :
      `The timeline has the ${count(device.turns.length)} turns around the request with the worst latency.`;
  zoom.value = Math.log2(Math.max(device.turns.length * PIXELS_PER_TURN / scroller.clientWidth, 1));
  const longest = device.turns.reduce((best, turn) => (turn[4] - turn[2] > best[4] - best[2] ? turn : best));
  scroller.scrollLeft = drawTurns(scroller, device, zoom.value)(longest[2]) - scroller.clientWidth / 2;
  zoom.oninput = () => {
    const middle = (scroller.scrollLeft + scroller.clientWidth / 2) / scroller.scrollWidth;
    drawTurns(scroller, device, zoom.value);
    scroller.scrollLeft = middle * scroller.scrollWidth - scroller.clientWidth / 2;
  };
  window.addEventListener('resize', zoom.oninput);
}

const report = JSON.parse(document.getElementById('data').textContent);
document.title = document.querySelector('h1').textContent = `The chip's time: ${report.title}`;
document.querySelector('.about').textContent = report.caveat;
report.devices.forEach((device, index) => {
  const isIdle = device.turns.length === 0;
  add(document.body, 'h2', {}, `Device ${index}${isIdle ? ' had no requests' : ''}`);
  if (isIdle) return;
  const section = document.getElementById('device').content.firstElementChild.cloneNode(true);
  document.body.append(section);
  drawFigures(section, device);
  drawModels(section, device);
  const drawItsLoad = () => drawLoad(section.querySelector('.load div'), device);
  drawItsLoad();
  window.addEventListener('resize', drawItsLoad);
  drawTimeline(section.querySelector('.turns'), device);
});
