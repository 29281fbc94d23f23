// What all pages share. Names are users' text, so they enter a page only as text nodes.
'use strict';

const count = (number) => number.toLocaleString('en-US');
const percent = (ratio) => (ratio === null ? '-' : `${(100 * ratio).toFixed(1)}%`);

// Appends an element to `parent`, in the parent's namespace unless it starts a drawing.
function add(parent, tag, attributes = {}, text = '') {
  const element = document.createElementNS(tag === 'svg' ? 'http://www.w3.org/2000/svg' : parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Round steps that give about `wanted` ticks.
function tickStep(range, wanted) {
  const power = 10 ** Math.floor(Math.log10(Math.max(range / wanted, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => range / step <= wanted);
}
