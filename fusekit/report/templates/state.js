// The run's data, what the reader has chosen, and the means to draw it.
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const { scenes, sources, methods, metrics, alpha } = JSON.parse($("#data").textContent);

/** Return the indices of the methods, lowest key first and those with none last. */
const methodsBy = (keys) => [...keys.keys()].sort((a, b) => (keys[a] ?? 1e9) - (keys[b] ?? 1e9));
const ranking = methodsBy(methods.map((method) => method.rank));

// A picture is a method's index, or a source's caption.
const state = {
  metric: metrics[0],
  scene: 0,
  mode: "side",
  shown: ranking.slice(0, 4),
  showsSources: true,
  pair: [ranking[0], ranking[1] ?? "Source 1"],
  flipped: false,
};
const painters = [];

/** Call `paint` at the start, and whenever one of these keys of the state changes. */
const watch = (keys, paint) => painters.push({ keys, paint });

function update(changes) {
  Object.assign(state, changes);
  const all = Object.keys(changes).length === 0;
  for (const { keys, paint } of painters) if (all || keys.some((key) => key in changes)) paint();
}

/** Fill an element. Strings become text nodes, so a name is never read as markup. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity));
  return element;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value) => (value === null ? "-" : value.toFixed(4));
const cost = (value) =>
  ({ higher: -value, lower: value, zero: Math.abs(value) })[state.metric.better];
const heading = ({ name, better }) => `${name} ${{ higher: "↑", lower: "↓", zero: "→0" }[better]}`;

$("#metric").append(...metrics.map((metric) => new Option(heading(metric))));
$("#metric").onchange = ({ target }) => update({ metric: metrics[target.selectedIndex] });
watch(["metric"], () =>
  $$(".metric-name").forEach((name) => (name.textContent = state.metric.name)),
);
