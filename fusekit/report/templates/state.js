// What the reader has chosen. Everything is drawn from this one object, and the address mirrors it.
const MOST_ZOOM = 64;
// Browsers refuse to rewrite the address as often as a drag changes the view.
const MILLISECONDS_BETWEEN_WRITES = 120;

const WHOLE = { scale: 1, x: 0, y: 0 };
const DEFAULTS = {
  metric: metrics[0],
  sort: "rank",
  reversed: false,
  scene: 0,
  mode: "side",
  shown: ranking.slice(0, 4),
  sources: true,
  a: ranking[0],
  b: ranking[1] ?? "Source 1",
  flipped: false,
  gain: 4,
  view: WHOLE,
};
const state = {};
const painters = [];

/** Call `paint` at the start, and whenever one of these keys of the state changes. */
const watch = (keys, paint) => painters.push({ keys, paint });

function apply(changes) {
  const changed = (key) => key in changes && changes[key] !== state[key];
  const due = painters.filter(({ keys }) => keys.some(changed));
  Object.assign(state, changes);
  for (const { paint } of due) paint();
}

let pendingWrite;

/** Change the state within this step of the browser's history. */
function update(changes) {
  apply(changes);
  pendingWrite ??= setTimeout(writeAddress, MILLISECONDS_BETWEEN_WRITES);
}

/** Go to the viewer as a new step, so that Back returns to where the reader was. */
function visit(changes) {
  writeAddress();
  // Chromium forgets the scroll position of a step whose address was just rewritten.
  history.replaceState({ scrollY }, "");
  history.pushState(null, "", location.href);
  apply({ view: WHOLE, flipped: false, ...changes });
  $("#viewer").scrollIntoView();
  $("#panes").focus({ preventScroll: true });
  writeAddress();
}

const between = (low, value, high) => Math.min(high, Math.max(low, value));

/** Return a view that stays inside the picture. Its offsets are shares of the picture's size. */
function viewAt(wanted, x, y) {
  const scale = between(1, wanted, MOST_ZOOM);
  return { scale, x: between(1 - scale, x, 0), y: between(1 - scale, y, 0) };
}

// How each key is written into the address and read back. Names are written, not indices, so a
// link outlives a run that adds methods. A word that this page does not know reads as undefined.
const oneOf = (values, word = String) => ({
  write: (value) => [word(value)],
  read: ([text]) => values.find((value) => word(value) === text),
});
const flag = oneOf([true, false]);
const picture = oneOf([...ranking, ...new Set(sources.flat().map(([caption]) => caption))], nameOf);
const ADDRESS = {
  metric: oneOf(metrics, ({ name }) => name),
  sort: oneOf($$("#leaderboard thead th").map((header) => header.dataset.name)),
  reversed: flag,
  scene: oneOf([...scenes.keys()], (scene) => scenes[scene]),
  mode: oneOf(["side", "flip", "difference"]),
  shown: {
    write: (shown) => (shown.length ? shown.map(nameOf) : [""]),
    read: (texts) => texts.map((text) => picture.read([text])).filter(isMethod),
  },
  sources: flag,
  a: picture,
  b: picture,
  flipped: flag,
  gain: oneOf(Array.from({ length: $("#gain").max }, (_, index) => index + 1)),
  view: {
    write: ({ scale, x, y }) => [[scale, x, y].map((each) => +each.toFixed(4)).join("_")],
    read: ([text]) => viewAt(...[0, 1, 2].map((index) => Number(text.split("_")[index]) || 0)),
  },
};

function writeAddress() {
  pendingWrite = clearTimeout(pendingWrite);
  const address = new URL(location);
  for (const [key, { write }] of Object.entries(ADDRESS)) {
    address.searchParams.delete(key);
    if (state[key] === DEFAULTS[key]) continue;
    for (const text of write(state[key])) address.searchParams.append(key, text);
  }
  const onScreen = (section) => section.getBoundingClientRect().bottom > innerHeight / 2;
  address.hash = $$("section").find(onScreen)?.id ?? "";
  history.replaceState(null, "", address);
}

function readAddress() {
  const query = new URLSearchParams(location.search);
  const chosen = (key) => (query.has(key) ? ADDRESS[key].read(query.getAll(key)) : undefined);
  apply(Object.fromEntries(Object.keys(ADDRESS).map((key) => [key, chosen(key) ?? DEFAULTS[key]])));
}
addEventListener("popstate", ({ state: step }) => {
  readAddress();
  if (step) requestAnimationFrame(() => scrollTo(0, step.scrollY));
});
// A link to a section copies the address and has it read back, so no write may be pending.
for (const link of $$("a")) link.onclick = writeAddress;

/** Let a menu show one of `values`, and pass the reader's choice on. */
function fillMenu(menu, values, word, current, choose) {
  menu.replaceChildren(...values.map((value) => new Option(word(value))));
  menu.selectedIndex = values.indexOf(current);
  menu.onchange = () => choose(values[menu.selectedIndex]);
}

watch(["metric"], () => {
  fillMenu($("#metric"), metrics, heading, state.metric, (metric) => update({ metric }));
  for (const name of $$(".metric-name")) name.textContent = state.metric.name;
});
