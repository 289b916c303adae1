// The leaderboard's sorting, and the table of paired tests.
const headers = $$("#leaderboard thead th");
const leaderboardRows = $$("#leaderboard tbody tr");

for (const header of headers) {
  const sort = header.dataset.name;
  header.onclick = () => update({ sort, reversed: sort === state.sort && !state.reversed });
}

watch(["sort", "reversed"], () => {
  const column = headers.findIndex((header) => header.dataset.name === state.sort);
  const sign = state.reversed ? -1 : 1;
  const key = (row) => sign * Number(row.cells[column].dataset.key.replace("inf", "Infinity"));
  const byName = (a, b) =>
    sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  const rows = column ? sortedBy(leaderboardRows, key) : leaderboardRows.toSorted(byName);
  $("#leaderboard tbody").append(...rows);

  const words = column ? ["▾ best first", "▴ worst first"] : ["▾ A to Z", "▴ Z to A"];
  for (const header of headers) header.ariaSort = null;
  headers[column].ariaSort = state.reversed ? "descending" : "ascending";
  $("#order")?.remove();
  headers[column].append(html("small", { id: "order" }, words[Number(state.reversed)]));
});

const VERDICTS = { win: "▲ better", loss: "▼ worse", draw: "no significant difference" };

function testCell(row, column) {
  const { mean, shared, won, outcome, chance } = duel(state.metric, row, column);
  if (row === column || !shared.length) return html("td", {});
  return html(
    "td",
    { class: outcome },
    html("b", {}, VERDICTS[outcome]),
    html("div", {}, `${signed(mean)}, wins ${won.length} of ${shared.length}`),
    html("small", {}, chance),
  );
}

/** Say which scenes a method's tests leave out, and why. */
function leftOut(method) {
  const { scores, gaps } = state.metric;
  const missing = [...scenes.keys()].filter((scene) => isNaN(scores[method][scene]));
  return [...new Set(missing.map((scene) => gaps[method][scene]))].map((gap) => {
    const struck = missing.filter((scene) => gaps[method][scene] === gap);
    return `${counted(struck.length)} (${gap}): ${sceneNames(struck)}`;
  });
}

watch(["metric"], () => {
  const order = methodsBy(state.metric.ranks);
  const name = (method) => html("div", {}, nameOf(method), html("sup", {}, methods[method].marks));
  const cells = (row) => order.map((column) => testCell(row, column));
  const rows = order.map((row) =>
    html("tr", {}, html("th", { scope: "row" }, name(row)), cells(row)),
  );
  $("#tests").replaceChildren(
    order.length < 2 ? "A test needs two methods." : table(["", ...order.map(name)], rows),
  );

  const gaps = order.flatMap((method) => leftOut(method).map((what) => [nameOf(method), what]));
  const notes = [...Map.groupBy(gaps, ([, what]) => what)].map(([what, struck]) => {
    const whose =
      struck.length < order.length ? ` of ${struck.map(([name]) => name).join(", ")}` : "";
    return html("p", { class: "note" }, `The tests${whose} leave out ${what}.`);
  });
  $("#left-out").replaceChildren(...notes);
});
