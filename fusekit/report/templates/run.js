// The run's numbers. Methods and scenes are indices, and a missing number is NaN.
const { scenes, sources, methods, metrics, alpha } = JSON.parse($("#data").textContent);

// JSON holds only finite numbers. The others arrive as words: "Infinity", or why there is none.
const numbers = (values) => (Array.isArray(values) ? values.map(numbers) : Number(values));
for (const metric of metrics) {
  metric.gaps = metric.scores;
  for (const key of ["scores", "means", "margins", "ranks", "pValues"]) {
    metric[key] = numbers(metric[key]);
  }
}

/** Sort by a number, lowest first and NaN last. */
const sortedBy = (items, key) =>
  items.toSorted((a, b) => isNaN(key(a)) - isNaN(key(b)) || key(a) - key(b) || 0);
const methodsBy = (keys) => sortedBy([...keys.keys()], (method) => keys[method]);
const ranking = methodsBy(methods.map(({ rank }) => Number(rank)));
const average = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

// A picture is a method's index, or a source's caption.
const isMethod = (picture) => typeof picture === "number";
const nameOf = (picture) => (isMethod(picture) ? methods[picture].name : picture);

const heading = ({ name, better }) => `${name} ${{ higher: "↑", lower: "↓", zero: "→0" }[better]}`;
const number = (value) =>
  isNaN(value) ? "-" : value.toFixed(4).replace("-", "−").replace("Infinity", "∞");
const signed = (value) => (value > 0 ? "+" : "") + number(value);
const counted = (count) => `${count} ${count === 1 ? "scene" : "scenes"}`;

function scoreText({ scores, gaps }, method, scene) {
  return isNaN(scores[method][scene]) ? gaps[method][scene] : number(scores[method][scene]);
}

function sceneNames(chosen) {
  const names = chosen.slice(0, 10).map((scene) => scenes[scene]);
  return names.join(", ") + (chosen.length > 10 ? ` and ${chosen.length - 10} more` : "");
}

/** Turn a score into a number of which the lowest is best. */
const cost = ({ better }, value) =>
  ({ higher: -value, lower: value, zero: Math.abs(value) })[better];

/** Compare two methods scene by scene. A difference is A − B, or |A| − |B| where zero is best. */
function duel(metric, a, b) {
  const leads = scenes.map((_, scene) => {
    const [ours, theirs] = [a, b].map((method) => cost(metric, metric.scores[method][scene]));
    return ours === theirs ? 0 : theirs - ours; // Two infinite scores tie.
  });
  const differences = leads.map((lead) => (metric.better === "higher" ? lead : -lead));
  const where = (holds) => [...scenes.keys()].filter((scene) => holds(leads[scene]));
  const shared = where((lead) => !isNaN(lead));
  const p = metric.pValues[a][b];
  return {
    differences,
    mean: average(shared.map((scene) => differences[scene])),
    shared,
    won: where((lead) => lead > 0),
    lost: where((lead) => lead < 0),
    missing: where(isNaN),
    outcome: p < alpha ? (metric.wins[a][b] ? "win" : "loss") : "draw",
    chance: p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`,
  };
}
