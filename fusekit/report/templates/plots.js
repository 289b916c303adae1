// The plots of the chosen metric, drawn at the width that the window gives them.
const MOST_SCENES_PLOTTED = 200;
const COLORS = [
  "#2f74d8",
  "#e07b1f",
  "#1a9c72",
  "#cf4d8f",
  "#8a63d2",
  "#a08a12",
  "#d9483b",
  "#1d9fb5",
];
const LETTER_WIDTH = 7;
const LINE_HEIGHT = 11;

const scoresOn = (scene) =>
  state.metric.scores.map((row) => row[scene]).filter((score) => !isNaN(score));
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const longest = (texts) => Math.max(...texts.map((text) => text.length));
const sceneButton = (text, scene, ...chosen) => ({
  ...telling(text),
  role: "button",
  onclick: () => showScene(scene, ...chosen),
});

/** Join points by a line that breaks wherever one has no height. */
const line = (points) =>
  points
    .map(([x, y], index) =>
      isNaN(y) ? "" : `${isNaN(points[index - 1]?.[1]) ? "M" : "L"}${x},${y}`,
    )
    .join("");

/** Map the range of some values onto pixels, with round ticks. Infinity lies at its end. */
function axis(values, start, stop) {
  const finite = values.some(isFinite) ? values.filter(isFinite) : [0];
  const [least, most] = [Math.min(...finite), Math.max(...finite)];
  const pad = (most - least) * 0.06 || Math.abs(most) * 0.05 || 1;
  const [low, high] = [least - pad, most + pad];
  const rough = (high - low) / Math.max(2, Math.abs(stop - start) / (stop < start ? 40 : 65));
  const gap = [1, 2, 5, 10]
    .map((n) => n * 10 ** Math.floor(Math.log10(rough)))
    .find((n) => n >= rough);
  const place = (value) => start + between(0, (value - low) / (high - low), 1) * (stop - start);
  const first = Math.ceil(low / gap);
  const ticks = Array.from(
    { length: Math.floor(high / gap) - first + 1 },
    (_, n) => (first + n) * gap,
  );
  return Object.assign(place, {
    low,
    high,
    ticks: ticks.map((tick) => Number(tick.toPrecision(12))),
  });
}

const verticalRule = (x, bottom, text) => [
  svg("path", { class: "grid", d: `M${x},0V${bottom}` }),
  svg("text", { x, y: bottom + 12, "text-anchor": "middle" }, text),
];
const horizontalRules = (y, left, right) =>
  y.ticks.map((tick) => [
    svg("path", { class: "grid", d: `M${left},${y(tick)}H${right}` }),
    svg("text", { x: left - 6, y: y(tick), "text-anchor": "end" }, tick),
  ]);
const axisName = (left, right, y, text) =>
  svg("text", { class: "label", x: (left + right) / 2, y, "text-anchor": "middle" }, text);

/** Return the scored scenes in the order of their mean score: all, or an even sample of many. */
function plottedScenes() {
  const means = scenes.map((_, scene) => average(scoresOn(scene).filter(isFinite)));
  const scored = [...scenes.keys()].filter((scene) => scoresOn(scene).length);
  const order = sortedBy(scored, (scene) => means[scene]);
  const stride = Math.ceil(order.length / MOST_SCENES_PLOTTED);
  return order.filter((_, index) => index % stride === 0);
}
const sampleNote = (plotted) =>
  plotted.length < scenes.length ? ` (${plotted.length} of ${scenes.length} scenes)` : "";

function plotByMethod(width) {
  const { scores, means, margins, ranks } = state.metric;
  const plotted = plottedScenes();
  if (!plotted.length) return "No scene has this score.";
  const pitch = between(22, 300 / methods.length, 56);
  const letters = Math.min(Math.floor(width / 3 / LETTER_WIDTH), longest(ranking.map(nameOf)));
  const [left, bottom] = [letters * LETTER_WIDTH + 16, methods.length * pitch];
  const ends = means.map((mean, row) => [mean - (margins[row] || 0), mean + (margins[row] || 0)]);
  const x = axis([...plotted.flatMap(scoresOn), ...ends.flat()], left, width - 8);
  const rows = methodsBy(ranks).map((method, row) => {
    const [y, name, own] = [(row + 0.5) * pitch, nameOf(method), scores[method]];
    const scored = plotted.filter((scene) => !isNaN(own[scene]));
    const dots = sortedBy(scored, (scene) => own[scene]).map((scene) =>
      svg("circle", {
        class: "dot scene",
        cx: x(own[scene]),
        cy: y + (((scene * 0.618) % 1) - 0.5) * pitch * 0.5,
        r: plotted.length > 40 ? 2.5 : 4,
        ...sceneButton(`${scenes[scene]}\n${name} ${number(own[scene])}`, scene, method),
      }),
    );
    const [low, high] = ends[method].map(x);
    const interval = `M${low},${y}H${high}M${x(means[method])},${y - 7}v14`;
    const label = { class: "label", x: left - 8, y, "text-anchor": "end" };
    return [
      svg("text", label, shortened(name, letters), svg("title", {}, name)),
      walkable(dots),
      isNaN(means[method]) ? [] : svg("path", { class: "interval", d: interval }),
    ];
  });
  return svg(
    "svg",
    { width, height: bottom + 42 },
    x.ticks.map((tick) => verticalRule(x(tick), bottom, tick)),
    rows,
    axisName(left, width, bottom + 32, heading(state.metric) + sampleNote(plotted)),
  );
}

/** Put a label beside its point, in the first place that no earlier label or point has. */
function placedLabel(text, x, y, taken, width) {
  const length = text.length * LETTER_WIDTH;
  for (const down of [0, -12, 12]) {
    for (const left of [x + 8, x - 8 - length]) {
      const clashes = ([from, to, level]) =>
        from < left + length && left < to && Math.abs(level - y - down) < 11;
      if (left < 50 || left + length > width || taken.some(clashes)) continue;
      taken.push([left, left + length, y + down]);
      const anchor = left > x ? { x: left } : { x: x - 8, "text-anchor": "end" };
      return svg("text", { class: "label", y: y + down, ...anchor }, text);
    }
  }
  return [];
}

function plotByTime(width) {
  const { means } = state.metric;
  const seconds = methods.map((method) => Number(method.seconds));
  const price = (method) => cost(state.metric, means[method]);
  const timed = methodsBy(seconds).filter((method) => seconds[method] && !isNaN(means[method]));
  if (!timed.length) return "No method has both a time and a mean.";
  const [left, bottom] = [56, between(300, methods.length * 22, 560)];
  const powers = timed.map((method) => Math.log10(seconds[method]));
  const x = axis([Math.min(...powers) - 0.2, Math.max(...powers) + 0.2], left, width);
  const y = axis(
    timed.map((method) => means[method]),
    bottom,
    0,
  );
  const points = timed.map((method, index) => [x(powers[index]), y(means[method])]);
  const front = points.filter((_, index) =>
    timed.slice(0, index).every((faster) => price(timed[index]) < price(faster)),
  );
  const multiples = x.high - x.low > width / 220 ? [1] : [1, 2, 5];
  const ticks = [-5, -4, -3, -2, -1, 0, 1, 2, 3].flatMap((power) =>
    multiples.map((n) => Number(`${n}e${power}`)),
  );
  const rules = ticks.filter((tick) => x.low < Math.log10(tick) && Math.log10(tick) < x.high);
  const taken = points.map(([cx, cy]) => [cx - 4, cx + 4, cy]);
  const dots = timed.map((method, index) => {
    const [cx, cy] = points[index];
    const words = `${nameOf(method)}\n${number(means[method])} in ${seconds[method].toPrecision(3)} s`;
    return svg("circle", { class: "dot", cx, cy, r: 4.5, role: "img", ...telling(words) });
  });
  const labels = timed.map((method, index) =>
    placedLabel(shortened(nameOf(method), 20), ...points[index], taken, width),
  );
  return svg(
    "svg",
    { width, height: bottom + 42 },
    horizontalRules(y, left, width),
    rules.map((tick) => verticalRule(x(Math.log10(tick)), bottom, tick)),
    svg("path", { class: "front", d: line(front) }),
    walkable(dots),
    labels,
    axisName(left, width, bottom + 32, `${heading(state.metric)} against seconds per image`),
  );
}

const color = (method) => COLORS[state.shown.indexOf(method) % COLORS.length];

/** Draw a method's line. Where it has no score, the line breaks and a cross lies below. */
function trace(method, points, pitch, bottom) {
  const stroke = color(method);
  if (!stroke) return svg("path", { class: "trace", d: line(points), stroke: "#8884" });
  const marks = points.map(([cx, cy]) =>
    isNaN(cy)
      ? svg("path", { class: "gap", d: `M${cx - 4},${bottom - 8}l8,8m0,-8l-8,8`, stroke })
      : svg("circle", { cx, cy, r: pitch > 12 ? 3 : 1.5, fill: stroke }),
  );
  return [svg("path", { class: "trace chosen", d: line(points), stroke }), marks];
}

/** Name the scenes below a plot: upright if there is room, else turned, and thinned if need be. */
function sceneLabels(names, x, pitch, top) {
  const letters = Math.min(longest(names), 16);
  const upright = letters * LETTER_WIDTH < pitch;
  const stride = Math.ceil(LINE_HEIGHT / pitch);
  const labels = names.map((name, index) => {
    if (index % stride) return [];
    const transform = `translate(${x(index)},${top}) rotate(${upright ? 0 : -90})`;
    const look = { class: "scene-name", transform, "text-anchor": upright ? "middle" : "end" };
    return svg("text", look, shortened(name, letters));
  });
  return [labels, top + (upright ? 0 : letters * (LETTER_WIDTH - 1))];
}

function plotByScene(width) {
  const { metric, shown } = state;
  const [plotted, left, bottom] = [plottedScenes(), 56, 280];
  if (!plotted.length) return "No scene has this score.";
  const pitch = (width - left) / plotted.length;
  const x = (index) => left + (index + 0.5) * pitch;
  const y = axis(plotted.flatMap(scoresOn), bottom - 8, 4);
  const traces = [...new Set([...shown, ...ranking])].reverse().map((method) => {
    const points = plotted.map((scene, index) => [x(index), y(metric.scores[method][scene])]);
    return trace(method, points, pitch, bottom);
  });
  const columns = plotted.map((scene, index) => {
    const lines = shown.map((method) => `${nameOf(method)} ${scoreText(metric, method, scene)}`);
    const button = sceneButton([scenes[scene], ...lines].join("\n"), scene);
    return svg("rect", {
      class: "column",
      x: x(index - 0.5),
      width: pitch,
      height: bottom,
      ...button,
    });
  });
  const names = plotted.map((scene) => scenes[scene]);
  const [labels, below] = sceneLabels(names, x, pitch, bottom + 10);
  const legend = shown.map((method) =>
    html("span", {}, html("b", { style: `color: ${color(method)}` }, "● "), nameOf(method)),
  );
  const plot = svg(
    "svg",
    { width, height: below + 32 },
    horizontalRules(y, left, width),
    traces,
    walkable(columns),
    labels,
    axisName(left, width, below + 22, `${heading(metric)} by scene${sampleNote(plotted)}`),
  );
  return html("div", {}, html("p", { class: "legend" }, legend), plot);
}

for (const [holder, plot, keys] of [
  [$("#by-method"), plotByMethod, []],
  [$("#by-time"), plotByTime, []],
  [$("#by-scene"), plotByScene, ["shown"]],
]) {
  const paint = () => holder.replaceChildren(plot(Math.max(holder.clientWidth, 200)));
  watch(["metric", ...keys], paint);
  addEventListener("resize", paint);
}
