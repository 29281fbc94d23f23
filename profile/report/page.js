// Draws the report of `triv2 profile`.

const TRACK_HEIGHT = 24;
const NAMES_SHOWN = 4;

const brief = (number) => number.toLocaleString('en-US', {notation: 'compact', maximumSignificantDigits: 4});
const describe = (row) => `#${row.index} ${row.full_name}\n${row.operations}, ${count(row.cycles)} cycles\n${row.reason}`;

function bytes(number) {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(number, 1)) / 10));
  return unit === 0 ? `${number} B` : `${(number / 1024 ** unit).toFixed(1)} ${' KMGT'[unit]}iB`;
}

function drawSummary(section, profile) {
  const machine = profile.machine;
  const hardware = machine ? `${machine.name}: ${machine.mac_rows}x${machine.mac_columns} MACs at ` +
      `${machine.clock_mhz} MHz, ${bytes(machine.sram_bytes)} of SRAM. ` : '';
  section.querySelector('.about').textContent =
      `Request ${profile.req_id} on device ${profile.device}. ${hardware}${profile.note}`;
  const peak = (number) => (number === null ? '-' : bytes(number));
  for (const [name, value] of [
    ['Cycles', count(profile.total_cycles)],
    ['Latency', machine ? `${(profile.latency_us / 1000).toFixed(3)} ms` : '-'],
    ['MACs', machine ? brief(profile.macs) : '-'],
    ['MAC utilisation', percent(profile.utilisation)],
    ['Memory-bound', percent(profile.memory_bound_share)],
    ['From DRAM', bytes(profile.input_footprint)],
    ['To DRAM', bytes(profile.output_footprint)],
    ['Peak SRAM', peak(profile.peak_sram_bytes)],
    ['Peak DSP memory', peak(profile.peak_dspm_bytes)],
    ['Peak DRAM', peak(profile.peak_dram_bytes)],
  ]) {
    const figure = add(section.querySelector('.figures'), 'div');
    add(figure, 'dt', {}, name);
    add(figure, 'dd', {}, value);
  }
  for (const row of profile.slowest.map((index) => profile.rows[index])) {
    const item = add(section.querySelector('.slowest'), 'li', {'data-row': row.index});
    item.append(`${percent(row.share)} in `);
    add(item, 'bdi', {}, row.name);
    item.append(`, which ${row.reason}`);
  }
  if (profile.common_prefix) {
    section.querySelector('.prefix').textContent = `Names are shown without ${profile.common_prefix}`;
  }
}

function drawAdvice(box, {advice, rows, total_cycles: total}) {
  box.hidden = advice.length === 0;
  for (const {rows: indices, message, cycles_saved: saved} of advice) {
    const item = add(box.querySelector('ol'), 'li');
    add(item, 'b', {}, `Save ${count(saved)} cycles (${percent(saved / total)}). `);
    item.append(message, ' ');
    const addNames = (parent, some) => {
      for (const index of some) {
        add(parent, 'bdi', {'data-row': index}, `#${index} ${rows[index].name}`).after(' ');
      }
    };
    addNames(item, indices.slice(0, NAMES_SHOWN));
    if (indices.length > NAMES_SHOWN) {
      const more = add(item, 'details');
      add(more, 'summary', {}, `${indices.length - NAMES_SHOWN} more`);
      addNames(more, indices.slice(NAMES_SHOWN));
    }
  }
}

function drawTimeline(section, profile) {
  const total = Math.max(profile.total_cycles, 1);
  const along = (cycles) => `${100 * cycles / total}%`;
  const blocks = Object.entries(profile.active_cycles);
  for (const [name, active] of blocks) {
    const label = add(section.querySelector('.blocks'), 'div');
    add(label, 'span', {}, name);
    add(label, 'span', {title: 'Busy'}, percent(active / total));
  }
  const height = blocks.length * TRACK_HEIGHT;
  const scroller = section.querySelector('.scroller');
  const svg = add(scroller, 'svg', {height: height + 18});
  const axis = add(svg, 'g');
  for (const [block, start, end, index] of profile.records) {
    add(svg, 'rect', {
      'x': along(start), 'width': along(end - start), 'y': block * TRACK_HEIGHT + 3, 'height': TRACK_HEIGHT - 6,
      'class': `${profile.rows[index].bound} ${index % 2 ? 'odd' : ''}`, 'data-row': index,
    });
  }
  const zoomTo = (zoom) => {
    const middle = (scroller.scrollLeft + scroller.clientWidth / 2) / scroller.scrollWidth;
    svg.setAttribute('width', `${100 * zoom}%`);
    scroller.scrollLeft = middle * scroller.scrollWidth - scroller.clientWidth / 2;
    axis.replaceChildren();
    const step = tickStep(total, Math.max(2, scroller.clientWidth / 90) * zoom);
    for (let cycle = 0; cycle < total - step / 2; cycle += step) {
      add(axis, 'line', {x1: along(cycle), x2: along(cycle), y2: height + 16, class: 'grid'});
      add(axis, 'text', {x: along(cycle), dx: 4, y: height + 13}, cycle ? count(cycle) : 'cycle 0');
    }
  };
  const slider = section.querySelector('.zoom');
  slider.oninput = () => zoomTo(2 ** slider.value);
  addEventListener('resize', slider.oninput);
  zoomTo(1);
}

// The powers of ten around `values`, and a logarithmic scale from those to pixels.
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b))));
  const high = Math.floor(Math.log10(values.reduce((a, b) => Math.max(a, b)))) + 1;
  return {
    ticks: Array.from({length: high - low + 1}, (_, i) => 10 ** (low + i)),
    at: (value) => from + (to - from) * (Math.log10(value) - low) / (high - low),
  };
}

function drawRoofline(figure, {machine, rows}) {
  // A row's transfers can reach into its neighbours' cycles, so its speed is over the longer of the two.
  const points = rows.filter((row) => row.macs > 0).map((row) => ({
    row,
    intensity: row.macs / Math.max(row.dram_read_bytes, row.dram_write_bytes, 1),
    speed: row.macs / Math.max(row.cycles, row.transfer_cycles, 1),
  }));
  if (!machine || points.length === 0) {
    add(figure, 'p', {}, 'This profile counts no MACs.');
    return;
  }
  const peak = machine.mac_rows * machine.mac_columns;
  const bandwidth = machine.dram_bytes_per_cycle;
  const [left, right, top, bottom] = [48, 405, 8, 232];
  const x = logAxis([peak / bandwidth, ...points.map((point) => point.intensity)], left, right);
  const y = logAxis([peak, x.ticks[0] * bandwidth, ...points.map((point) => point.speed)], bottom, top);
  const svg = add(figure, 'svg', {viewBox: '0 0 420 266', role: 'img', 'aria-label': 'Roofline'});
  for (const tick of x.ticks) {
    add(svg, 'line', {x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom, class: 'grid'});
    add(svg, 'text', {'x': x.at(tick), 'y': bottom + 14, 'text-anchor': 'middle'}, brief(tick));
  }
  for (const tick of y.ticks) {
    add(svg, 'line', {x1: left, x2: right, y1: y.at(tick), y2: y.at(tick), class: 'grid'});
    add(svg, 'text', {'x': left - 5, 'y': y.at(tick) + 4, 'text-anchor': 'end'}, brief(tick));
  }
  add(svg, 'text', {'x': (left + right) / 2, 'y': 262, 'text-anchor': 'middle'},
      'MACs per DRAM byte, in the busier direction');
  add(svg, 'text', {'transform': 'translate(10 120) rotate(-90)', 'text-anchor': 'middle'}, 'MACs per cycle');
  add(svg, 'text', {'x': right - 4, 'y': y.at(peak) - 5, 'text-anchor': 'end'}, `peak ${count(peak)}`);
  add(svg, 'polyline', {
    class: 'roof',
    points: [left, y.at(x.ticks[0] * bandwidth), x.at(peak / bandwidth), y.at(peak), right, y.at(peak)],
  });
  for (const {row, intensity, speed} of points.sort((a, b) => b.row.share - a.row.share)) {
    add(svg, 'circle', {
      'cx': x.at(intensity), 'cy': y.at(speed), 'r': Math.max(2, 28 * Math.sqrt(row.share)),
      'class': row.bound, 'data-row': row.index,
    });
  }
}

// Heading, field and format. A column with no format is text.
const COLUMNS = [
  ['#', 'index', String], ['Name', 'name'], ['Cycles', 'cycles', count], ['Share', 'share', percent],
  ['Operation', 'operations'], ['Output', 'output_shape'], ['MACs', 'macs', brief],
  ['Util', 'utilisation', percent], ['DRAM read', 'dram_read_bytes', bytes],
  ['DRAM write', 'dram_write_bytes', bytes], ['SRAM read', 'sram_read_bytes', bytes],
  ['SRAM write', 'sram_write_bytes', bytes], ['Tiles', 'tiles', count], ['Bound', 'bound'],
];

function drawTable(section, {rows}) {
  const body = section.querySelector('tbody');
  const largest = rows.reduce((most, row) => Math.max(most, row.share), 0);
  const lines = rows.map((row) => {
    const line = add(body, 'tr', {'class': row.bound, 'data-row': row.index, 'style': `--bar: ${100 * row.share / largest}%`});
    for (const [, field, format] of COLUMNS) {
      add(line, 'td', {class: format ? field : `text ${field}`}, (format ?? String)(row[field]));
    }
    return line;
  });
  for (const [heading, field, format] of COLUMNS) {
    const cell = add(section.querySelector('thead tr'), 'th', {class: format ? field : `text ${field}`});
    add(cell, 'button', {}, heading).onclick = () => {
      const current = cell.getAttribute('aria-sort');
      const descending = current ? current === 'ascending' : Boolean(format) && field !== 'index';
      for (const other of cell.parentNode.children) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
      const compare = format ? (a, b) => a - b : new Intl.Collator('en', {numeric: true}).compare;
      const sorted = [...rows].sort((a, b) => compare(a[field], b[field]) * (descending ? -1 : 1));
      for (const row of sorted) body.append(lines[row.index]);
    };
  }
}

// Pointing at a row anywhere describes it, and lights it up everywhere.
function linkViews(section, {rows}) {
  section.onmouseover = (event) => {
    for (const element of section.querySelectorAll('.lit')) element.classList.remove('lit');
    const index = event.target.closest('[data-row]')?.dataset.row;
    section.title = index === undefined ? '' : describe(rows[index]);
    for (const element of section.querySelectorAll(`[data-row="${index}"]`)) element.classList.add('lit');
  };
}

const report = JSON.parse(document.getElementById('data').textContent);
document.title = document.querySelector('h1').textContent = report.title;
document.querySelector('.together').textContent = report.together;
for (const profile of report.profiles) {
  const section = document.getElementById('profile').content.firstElementChild.cloneNode(true);
  document.body.append(section);
  drawSummary(section, profile);
  drawAdvice(section.querySelector('.advice'), profile);
  drawRoofline(section.querySelector('.roofline'), profile);
  drawTimeline(section, profile);
  drawTable(section, profile);
  linkViews(section, profile);
}
