// Where a method loses: the scenes on which the chosen ones differ most, and A against B.
const MOST_CARDS = 6;
const MOST_SCENES_LISTED = 200;

function disputeOver(scene, rivals) {
  const price = (method) => cost(state.metric, state.metric.scores[method][scene]);
  const order = sortedBy(rivals, price).filter((method) => !isNaN(price(method)));
  const [best, worst] = [order[0], order.at(-1)];
  return { scene, best, worst, gap: order.length > 1 ? price(worst) - price(best) : 0 };
}

function card({ scene, best, worst }) {
  const words = (method) => `${nameOf(method)} ${scoreText(state.metric, method, scene)}`;
  return html(
    "button",
    { onclick: () => showScene(scene, best, worst) },
    html("img", { src: methods[best].pictures[scene] ?? "data:,", alt: "", loading: "lazy" }),
    html("b", {}, scenes[scene]),
    html("small", {}, `▲ ${words(best)}`),
    html("small", {}, `▼ ${words(worst)}`),
  );
}

watch(["metric", "shown"], () => {
  const rivals = state.shown.length > 1 ? state.shown : ranking;
  const disputes = scenes
    .map((_, scene) => disputeOver(scene, rivals))
    .filter(({ gap }) => gap > 0);
  const cards = sortedBy(disputes, ({ gap }) => -gap)
    .slice(0, MOST_CARDS)
    .map(card);
  $("#disputed").replaceChildren(...(cards.length ? cards : ["Nowhere."]));
  $("#disputants").textContent = rivals === ranking ? "all methods" : rivals.map(nameOf).join(", ");
});

/** List the scenes on which one of the two is better, the largest difference first. */
function sceneList(winner, chosen, [a, b], differences) {
  const size = (scene) => Math.abs(differences[scene]);
  const largest = differences
    .filter(isFinite)
    .reduce((most, each) => Math.max(most, Math.abs(each)), 0);
  const rows = sortedBy(chosen, (scene) => -size(scene))
    .slice(0, MOST_SCENES_LISTED)
    .map((scene) =>
      html(
        "tr",
        {
          onclick: () => showScene(scene, a, b),
          style: `--share: ${Math.min(size(scene) / largest, 1)}`,
        },
        html("th", { scope: "row" }, html("div", {}, scenes[scene])),
        [a, b].map((method) => html("td", {}, scoreText(state.metric, method, scene))),
        html("td", {}, signed(differences[scene])),
      ),
    );
  const difference = state.metric.better === "zero" ? "|A| − |B|" : "A − B";
  const cut = rows.length < chosen.length ? `, of which ${rows.length} are listed` : "";
  return [
    html("h3", {}, `${nameOf(winner)} is better on ${counted(chosen.length)}${cut}`),
    html(
      "div",
      { class: "scroll", tabindex: -1 },
      rows.length ? table(["scene", "A", "B", difference], walkable(rows)) : [],
    ),
  ];
}

function verdict(a, b, { mean, shared, missing, outcome, chance }) {
  if (!shared.length) return "No scene has this score for both.";
  const finding = {
    win: `${nameOf(a)} is significantly better`,
    loss: `${nameOf(b)} is significantly better`,
    draw: "There is no significant difference",
  }[outcome];
  const gaps = missing.length ? ` Left out for want of a score: ${sceneNames(missing)}.` : "";
  return `${finding} (${chance}). Over ${counted(shared.length)}, the mean difference is ${signed(mean)}.${gaps}`;
}

watch(["metric", "a", "b"], () => {
  if (methods.length < 2) return;
  // The viewer's A or B may be a source, which has no scores.
  const [a, b] = new Set([...pair().filter(isMethod), ...ranking]);
  const others = (method) => ranking.filter((each) => each !== method);
  fillMenu($("#rival-a"), ranking, nameOf, a, (chosen) =>
    update({ a: chosen, b: chosen === b ? a : b }),
  );
  fillMenu($("#rival-b"), others(a), nameOf, b, (chosen) => update({ a, b: chosen }));
  const result = duel(state.metric, a, b);
  $("#verdict").textContent = verdict(a, b, result);
  $("#lost").replaceChildren(...sceneList(b, result.lost, [a, b], result.differences));
  $("#won").replaceChildren(...sceneList(a, result.won, [a, b], result.differences));
});
