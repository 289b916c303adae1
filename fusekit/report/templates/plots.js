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

const known = (values) => values.filter((value) => value !== null);
const scoresOn = (scene) => known(state.metric.scores.map((row) => row[scene]));
const average = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const tip = (text) => svg("title", {}, text);
const line = (points) => points.map(([x, y], index) => `${index ? "L" : "M"}${x},${y}`).join("");

/** Map the range of some values onto pixels, with round ticks. */
function axis(values, start, stop) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const pad = (most - least) * 0.06 || Math.abs(most) * 0.05 || 1;
  const [low, high] = [least - pad, most + pad];
  const rough = (high - low) / Math.max(2, Math.abs(stop - start) / (stop < start ? 40 : 65));
  const gap = [1, 2, 5, 10]
    .map((n) => n * 10 ** Math.floor(Math.log10(rough)))
    .find((n) => n >= rough);
  const place = (value) => start + ((value - low) / (high - low)) * (stop - start);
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
  const means = scenes.map((_, scene) => average(scoresOn(scene)));
  const order = [...means.keys()]
    .filter((scene) => !isNaN(means[scene]))
    .sort((a, b) => means[a] - means[b]);
  const stride = Math.ceil(order.length / MOST_SCENES_PLOTTED);
  return order.filter((_, index) => index % stride === 0);
}
const sampleNote = (plotted) =>
  plotted.length < scenes.length ? ` (${plotted.length} of ${scenes.length} scenes)` : "";

function plotByMethod(width) {
  const { scores, means, margins, ranks } = state.metric;
  const [order, plotted, pitch] = [
    methodsBy(ranks),
    plottedScenes(),
    Math.max(22, Math.min(56, 300 / methods.length)),
  ];
  if (!plotted.length) return "No scene has this score.";
  const letters = Math.min(
    Math.floor(width / 3 / LETTER_WIDTH),
    Math.max(...methods.map(({ name }) => name.length)),
  );
  const [left, bottom] = [letters * LETTER_WIDTH + 16, order.length * pitch];
  const ends = means.flatMap((mean, row) =>
    mean === null ? [] : [mean - margins[row], mean + margins[row]],
  );
  const x = axis([...plotted.flatMap(scoresOn), ...ends], left, width - 8);
  const rows = order.map((method, row) => {
    const [y, name, mean, margin] = [
      (row + 0.5) * pitch,
      nameOf(method),
      means[method],
      margins[method],
    ];
    const dots = plotted
      .filter((scene) => scores[method][scene] !== null)
      .map((scene) => {
        const [score, jitter] = [
          scores[method][scene],
          (((scene * 0.618) % 1) - 0.5) * pitch * 0.5,
        ];
        const look = {
          class: "dot scene",
          cx: x(score),
          cy: y + jitter,
          r: plotted.length > 40 ? 2.5 : 4,
        };
        return svg(
          "circle",
          { ...look, onclick: () => showScene(scene, method) },
          tip(`${scenes[scene]}: ${number(score)}`),
        );
      });
    return [
      svg(
        "text",
        { class: "label", x: left - 8, y, "text-anchor": "end" },
        shortened(name, letters),
        tip(name),
      ),
      dots,
      mean === null
        ? []
        : svg("path", {
            class: "interval",
            d: `M${x(mean - margin)},${y}H${x(mean + margin)}M${x(mean)},${y - 7}v14`,
          }),
    ];
  });
  const name = axisName(left, width, bottom + 32, heading(state.metric) + sampleNote(plotted));
  return svg(
    "svg",
    { width, height: bottom + 42 },
    x.ticks.map((tick) => verticalRule(x(tick), bottom, tick)),
    rows,
    name,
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
  const timed = methodsBy(methods.map(({ seconds }) => seconds)).filter(
    (each) => methods[each].seconds && means[each] !== null,
  );
  if (!timed.length) return "No method has both a time and a mean.";
  const [left, bottom] = [56, Math.max(300, Math.min(560, methods.length * 22))];
  const powers = timed.map((method) => Math.log10(methods[method].seconds));
  const x = axis([Math.min(...powers) - 0.2, Math.max(...powers) + 0.2], left, width);
  const y = axis(
    timed.map((method) => means[method]),
    bottom,
    0,
  );
  const points = timed.map((method, index) => [x(powers[index]), y(means[method])]);
  const front = points.filter((_, index) =>
    timed.slice(0, index).every((faster) => cost(means[timed[index]]) < cost(means[faster])),
  );
  const multiples = x.high - x.low > width / 220 ? [1] : [1, 2, 5];
  const ticks = [-5, -4, -3, -2, -1, 0, 1, 2, 3].flatMap((power) =>
    multiples.map((n) => Number(`${n}e${power}`)),
  );
  const rules = ticks.filter((tick) => x.low < Math.log10(tick) && Math.log10(tick) < x.high);
  const taken = points.map(([cx, cy]) => [cx - 4, cx + 4, cy]);
  const marks = timed.map((method, index) => {
    const [[cx, cy], { name, seconds }] = [points[index], methods[method]];
    const words = `${name}: ${number(means[method])} in ${seconds.toPrecision(3)} s`;
    return [
      svg("circle", { class: "dot", cx, cy, r: 4.5 }, tip(words)),
      placedLabel(shortened(name, 20), cx, cy, taken, width),
    ];
  });
  return svg(
    "svg",
    { width, height: bottom + 42 },
    horizontalRules(y, left, width),
    rules.map((tick) => verticalRule(x(Math.log10(tick)), bottom, tick)),
    svg("path", { class: "front", d: line(front) }),
    marks,
    axisName(left, width, bottom + 32, `${heading(state.metric)} against seconds per image`),
  );
}

function plotByScene(width) {
  const [plotted, left, bottom] = [plottedScenes(), 56, 280];
  if (!plotted.length) return "No scene has this score.";
  const pitch = (width - left) / plotted.length;
  const [x, y] = [
    (index) => left + (index + 0.5) * pitch,
    axis(plotted.flatMap(scoresOn), bottom, 0),
  ];
  const color = (method) => COLORS[state.shown.indexOf(method) % COLORS.length];
  const traces = [...new Set([...state.shown, ...ranking])].reverse().map((method) => {
    const scores = plotted.map((scene) => state.metric.scores[method][scene]);
    const points = scores.flatMap((score, index) => (score === null ? [] : [[x(index), y(score)]]));
    const stroke = color(method) ?? "#8884";
    const dots =
      color(method) && pitch > 12
        ? points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3, fill: stroke }))
        : [];
    return [
      svg("path", {
        class: "trace",
        d: line(points),
        stroke,
        "stroke-width": color(method) ? 1.8 : 1,
      }),
      dots,
    ];
  });
  const letters = Math.floor(pitch / LETTER_WIDTH);
  const columns = plotted.map((scene, index) => [
    svg(
      "rect",
      {
        class: "column",
        x: x(index - 0.5),
        width: pitch,
        height: bottom,
        onclick: () => showScene(scene),
      },
      tip(scenes[scene]),
    ),
    letters < 4
      ? []
      : svg(
          "text",
          { x: x(index), y: bottom + 12, "text-anchor": "middle" },
          shortened(scenes[scene], letters),
        ),
  ]);
  const name = axisName(
    left,
    width,
    bottom + 32,
    `${heading(state.metric)} by scene${sampleNote(plotted)}`,
  );
  const legend = state.shown.map((method) =>
    html("span", {}, html("b", { style: `color: ${color(method)}` }, "● "), nameOf(method)),
  );
  return html(
    "div",
    {},
    html("p", { class: "legend" }, legend),
    svg(
      "svg",
      { width, height: bottom + 42 },
      horizontalRules(y, left, width),
      traces,
      columns,
      name,
    ),
  );
}

function disputeOver(scene) {
  const score = (method) => state.metric.scores[method][scene];
  const order = ranking
    .filter((method) => score(method) !== null)
    .sort((a, b) => cost(score(a)) - cost(score(b)));
  const [best, worst] = [order[0], order.at(-1)];
  const words = (method) => `${nameOf(method)} ${number(score(method))}`;
  const card = () =>
    html(
      "button",
      { onclick: () => showScene(scene, best, worst) },
      html("img", { src: methods[best].pictures[scene] ?? "data:,", alt: "", loading: "lazy" }),
      html("b", {}, scenes[scene]),
      html("small", {}, `▲ ${words(best)}`),
      html("small", {}, `▼ ${words(worst)}`),
    );
  return { gap: order.length > 1 ? cost(score(worst)) - cost(score(best)) : 0, card };
}

watch(["metric"], () => {
  const disputes = [...scenes.keys()].map(disputeOver).filter(({ gap }) => gap > 0);
  const cards = disputes
    .sort((a, b) => b.gap - a.gap)
    .slice(0, 6)
    .map(({ card }) => card());
  $("#disputed").replaceChildren(...(cards.length ? cards : ["Nowhere."]));
});

for (const [holder, plot, keys] of [
  [$("#by-method"), plotByMethod, []],
  [$("#by-time"), plotByTime, []],
  [$("#by-scene"), plotByScene, ["shown"]],
]) {
  const paint = () => holder.replaceChildren(plot(Math.max(holder.clientWidth, 200)));
  watch(["metric", ...keys], paint);
  addEventListener("resize", paint);
}
