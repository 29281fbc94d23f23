// Draws the accuracy report.

// Higher ratios are drawn at the chart's lower edge, where the error no longer matters.
const BEST_DRAWN_DB = 60;

const report = JSON.parse(document.getElementById('data').textContent);
const find = (selector) => document.querySelector(selector);
const decibels = (ratio) => (ratio === null ? '-' : `${ratio.toFixed(1)} dB`);
const real = (number) => (number === null ? '-' : String(Number(number.toPrecision(3))));
const span = (low, high) => (low === null ? '-' : `${real(low)} to ${real(high)}`);
const shortName = (name) => report.layers.find((layer) => layer.name === name)?.short_name ?? name;

function drawSummary() {
  document.title = find('h1').textContent = report.model;
  const pixels = report.pixels ? `, with pixels from ${report.pixels}` : '';
  find('.about').textContent = `${count(report.inputs)} inputs${pixels}. Each layer was tried alone on ` +
      `${report.sampled_inputs} of them. ${report.notes.join(' ')}`;
  const ratios = report.outputs.map((output) => output.snr_db).filter((ratio) => ratio !== null);
  for (const [name, value] of [
    ['Agreement', percent(report.agreement)],
    ['Top-1', percent(report.top1)],
    ['Baseline top-1', percent(report.top1_baseline)],
    [ratios.length > 1 ? 'Lowest SNR' : 'Output SNR', decibels(ratios.length ? Math.min(...ratios) : null)],
    ['Cycles', count(report.cycles)],
  ]) {
    const figure = add(find('.figures'), 'div');
    add(figure, 'dt', {}, name);
    add(figure, 'dd', {}, value);
  }
}

function drawAdvice() {
  const faulty = report.layers.filter((layer) => layer.causes.length > 0);
  if (faulty.length === 0) add(find('.causes'), 'p', {}, 'No layer shows a fault in its calibration.');
  for (const layer of faulty) {
    const item = add(find('.causes'), 'p');
    add(item, 'bdi', {'data-row': layer.position}, layer.short_name);
    item.append(' ', layer.causes.map((cause) => cause.text).join(' '));
  }
  const addNames = (parent, names) => {
    for (const name of names) add(parent, 'bdi', {}, shortName(name)).after(' ');
  };
  add(find('.trade'), 'p', {}, report.trade_text);
  if (report.trade) addNames(add(find('.trade'), 'p'), report.trade.layers);
  if (report.trade?.quant_config) {
    const more = add(find('.trade'), 'details');
    add(more, 'summary', {}, 'The quant_config for ONE\'s quantizer');
    add(more, 'pre', {}, JSON.stringify(report.trade.quant_config, null, 2));
  }
  find('.unpaired').hidden = report.unpaired.length === 0;
  addNames(find('.unpaired p'), report.unpaired);
}

// The axis runs downwards, so that more error stands higher.
function drawChart() {
  const box = find('.along div');
  box.replaceChildren();
  const [width, height, left, top] = [box.clientWidth, 220, 44, 8];
  const layers = [...report.layers].sort((a, b) => a.position - b.position);
  const lowest = layers.reduce((low, layer) => Math.min(low, layer.snr_db ?? 0, layer.snr_alone_db ?? 0), 0);
  const worst = Math.max(10 * Math.floor(lowest / 10), -30);
  const y = (ratio) => top + (height - top - 24) * (Math.min(Math.max(ratio, worst), BEST_DRAWN_DB) - worst) / (BEST_DRAWN_DB - worst);
  const slot = (width - left) / layers.length;
  const svg = add(box, 'svg', {width, height});
  for (let ratio = worst; ratio <= BEST_DRAWN_DB; ratio += 10) {
    add(svg, 'line', {'class': 'grid', 'x1': left, 'x2': width, 'y1': y(ratio), 'y2': y(ratio)});
    add(svg, 'text', {'x': left - 6, 'y': y(ratio) + 4, 'text-anchor': 'end'}, `${ratio} dB`);
  }
  add(svg, 'text', {x: left, y: height - 4}, 'input');
  add(svg, 'text', {'x': width, 'y': height - 4, 'text-anchor': 'end'}, 'output');
  for (const {position, snr_alone_db: alone} of layers.filter((layer) => layer.snr_alone_db !== null)) {
    add(svg, 'rect', {
      'class': 'memory', 'data-row': position, 'x': left + slot * (position + 0.15), 'width': slot * 0.7,
      'y': y(alone) - 1, 'height': y(BEST_DRAWN_DB) - y(alone) + 1,
    });
  }
  const points = layers.filter((layer) => layer.snr_db !== null)
      .map((layer) => [left + slot * (layer.position + 0.5), y(layer.snr_db), layer.position]);
  add(svg, 'polyline', {class: 'compute', points: points.map(([x, down]) => `${x},${down}`).join(' ')});
  for (const [cx, cy, position] of points) {
    add(svg, 'circle', {'class': 'compute', cx, cy, 'r': Math.min(3, slot / 2), 'data-row': position});
  }
}

// Heights go by the fourth root of the share, so that rare values show beside a peak at zero.
function drawHistogram(cell, shares) {
  const svg = add(cell, 'svg', {width: 2 * shares.length, height: 22, class: 'compute'});
  const most = Math.max(...shares);
  const bars = shares.map((share, bin) => `M${2 * bin} 22v${(-22 * (share / most) ** 0.25).toFixed(1)}h2V22z`);
  add(svg, 'path', {d: bars.join(''), style: 'fill: var(--bound)'});
}

// Each has a heading, the figure to sort by, the cell's text and its class.
const COLUMNS = [
  ['#', (layer) => layer.position, (layer) => layer.op_index ?? ''],
  ['Layer', (layer) => layer.short_name, (layer) => layer.short_name, 'text name'],
  ['Alone', (layer) => layer.snr_alone_db, (layer) => decibels(layer.snr_alone_db)],
  ['SNR', (layer) => layer.snr_db, (layer) => decibels(layer.snr_db)],
  ['Histogram', (layer) => layer.levels_used / layer.levels, () => '', 'text histogram'],
  ['Levels', (layer) => layer.levels_used, (layer) => (layer.levels ? `${layer.levels_used} of ${layer.levels}` : '-')],
  ['At zero', (layer) => layer.share_at_zero, (layer) => percent(layer.share_at_zero)],
  ['Saturated', (layer) => layer.share_saturated, (layer) => percent(layer.share_saturated)],
  ['Scale', (layer) => layer.scale, (layer) => real(layer.scale)],
  ['Range', (layer) => layer.range_max, (layer) => span(layer.range_min, layer.range_max)],
  ['In floats', (layer) => layer.seen_max, (layer) => span(layer.seen_min, layer.seen_max)],
  ['Operator', (layer) => layer.op_name, (layer) => layer.op_name, 'text'],
];

function drawTable() {
  const lines = new Map();
  for (const layer of report.layers) {
    const line = add(find('tbody'), 'tr', {'class': layer.causes.length ? 'faulty' : '', 'data-row': layer.position});
    for (const [, , text, kind] of COLUMNS) add(line, 'td', {class: kind ?? ''}, text(layer));
    if (layer.histogram) drawHistogram(line.querySelector('.histogram'), layer.histogram);
    lines.set(layer, line);
  }
  for (const [heading, key, , kind] of COLUMNS) {
    const cell = add(find('thead tr'), 'th', {class: kind ?? ''});
    if (heading === 'Alone') cell.setAttribute('aria-sort', 'ascending');
    add(cell, 'button', {}, heading).onclick = () => {
      const sign = cell.getAttribute('aria-sort') === 'ascending' ? -1 : 1;
      for (const other of cell.parentNode.children) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', sign < 0 ? 'descending' : 'ascending');
      const compare = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
      for (const layer of [...report.layers].sort((a, b) => compare(key(a), key(b)))) {
        find('tbody').append(lines.get(layer));
      }
    };
  }
}

// Pointing at a layer anywhere describes it, and lights it up everywhere.
document.body.onmouseover = (event) => {
  for (const element of document.querySelectorAll('.lit')) element.classList.remove('lit');
  const position = event.target.closest('[data-row]')?.dataset.row;
  const layer = report.layers.find((each) => String(each.position) === position);
  document.body.title = layer ? `${layer.short_name}\nalone ${decibels(layer.snr_alone_db)}, SNR ${decibels(layer.snr_db)}` : '';
  for (const element of document.querySelectorAll(`[data-row="${position}"]`)) element.classList.add('lit');
};

drawSummary();
drawAdvice();
drawTable();
drawChart();
window.onresize = drawChart;
