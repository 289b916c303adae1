// The leaderboard's sorting, and the table of paired tests.
function sortLeaderboard(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";

  const key = (cell) => Number(cell.dataset.key.replace("inf", "Infinity"));
  const byName = (a, b) =>
    sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  const byKey = (a, b) => isNaN(key(a)) - isNaN(key(b)) || sign * (key(a) - key(b)) || 0;
  const body = header.closest("table").tBodies[0];
  const cells = [...body.rows].map((row) => row.cells[header.cellIndex]);
  body.append(...cells.sort(header.cellIndex ? byKey : byName).map((cell) => cell.parentNode));
}
for (const header of $$("#leaderboard thead th")) header.onclick = () => sortLeaderboard(header);
$$("#leaderboard thead th")[1]?.setAttribute("aria-sort", "ascending");

function testCell(row, column) {
  const p = state.metric.pValues[row][column];
  if (p === null) return html("td", {});
  const [kind, mark] = state.metric.wins[row][column] ? ["win", "▲"] : ["loss", "▼"];
  const title = `${methods[row].name} against ${methods[column].name}: p = ${p}`;
  const text = p < 0.001 ? "<.001" : p.toFixed(3).replace(/^0/, "");
  return p < alpha ? html("td", { title, class: kind }, mark + text) : html("td", { title }, text);
}

watch(["metric"], () => {
  const order = methodsBy(state.metric.ranks);
  const head = order.map((column) => html("th", {}, html("span", {}, methods[column].name)));
  const label = (row) => html("th", {}, html("div", {}, methods[row].name));
  const rows = order.map((row) =>
    html(
      "tr",
      {},
      label(row),
      order.map((column) => testCell(row, column)),
    ),
  );
  $("#tests").replaceChildren(
    order.length < 2
      ? "A test needs two methods."
      : html(
          "table",
          {},
          html("thead", {}, html("tr", {}, html("th", {}), head)),
          html("tbody", {}, rows),
        ),
  );
});
