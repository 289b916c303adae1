// The scene viewer. One transform, in shares of a picture's size, moves every pane.
const MOST_ZOOM = 64;
const panes = $("#panes");
const view = { x: 0, y: 0, scale: 1 };

function setView(x, y, scale) {
  const inside = (offset) => Math.min(0, Math.max(1 - scale, offset));
  Object.assign(view, { x: inside(x), y: inside(y), scale });
  panes.style.setProperty(
    "--view",
    `translate(${100 * view.x}%, ${100 * view.y}%) scale(${scale})`,
  );
  panes.classList.toggle("zoomed", scale > 1);
  $("#zoom-reset").textContent = `${scale.toFixed(1)}×`;
}

/** Zoom so that the point (x, y) of the frame keeps showing the same pixel. */
function zoom(factor, x = 0.5, y = 0.5) {
  const scale = Math.min(MOST_ZOOM, Math.max(1, view.scale * factor));
  const growth = scale / view.scale;
  setView(x - (x - view.x) * growth, y - (y - view.y) * growth, scale);
}

function pointed(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

function onwheel(event) {
  if (view.scale === 1 && event.deltaY > 0) return; // Let the page scroll on.
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), ...pointed(event));
}

function onpointerdown(event) {
  const frame = event.currentTarget;
  const [startX, startY] = pointed(event);
  const { x, y } = view;
  frame.setPointerCapture(event.pointerId);
  frame.onpointermove = (move) => {
    const [nowX, nowY] = pointed(move);
    setView(x + nowX - startX, y + nowY - startY, view.scale);
  };
  frame.onpointerup = frame.onpointercancel = () => (frame.onpointermove = null);
}

const isMethod = (picture) => typeof picture === "number";
const nameOf = (picture) => (isMethod(picture) ? methods[picture].name : picture);
const sourceCaptions = () => sources[state.scene].map(([caption]) => caption);
const absence = () => html("span", { class: "quiet" }, "No image");

function image(picture) {
  const src = isMethod(picture)
    ? methods[picture].pictures[state.scene]
    : new Map(sources[state.scene]).get(picture);
  if (!src) return absence();
  return html("img", {
    src,
    alt: nameOf(picture),
    draggable: false,
    onload: ({ target }) =>
      target.isConnected &&
      panes.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight),
    onerror: ({ target }) => target.replaceWith(absence()),
  });
}

function caption(picture, prefix = "") {
  const { name, scores } = state.metric;
  const score = isMethod(picture) ? `${name} ${number(scores[picture][state.scene])}` : "";
  return [html("b", {}, prefix + nameOf(picture)), html("small", {}, score)];
}

const pane = (pictures, words) =>
  html(
    "figure",
    {},
    html("div", { class: "frame", onwheel, onpointerdown }, pictures.map(image)),
    html("figcaption", {}, words),
  );

watch(["scene"], () => {
  $("#scene").selectedIndex = state.scene;
  setView(0, 0, 1);
});

watch(["mode"], () => {
  for (const button of $$("#modes button")) button.ariaPressed = button.value === state.mode;
  for (const each of $$("[data-modes]")) each.hidden = !each.dataset.modes.includes(state.mode);
});

watch(["scene", "mode", "shown", "showsSources", "pair", "metric"], () => {
  const pictures = [...(state.showsSources ? sourceCaptions() : []), ...state.shown];
  panes.replaceChildren(
    ...(state.mode === "side"
      ? pictures.map((each) => pane([each], caption(each)))
      : [pane(state.pair, [])]),
  );
  labelPair();
  if (state.mode === "difference") subtract(panes.querySelector(".frame"));
});

/** Subtract at the pictures' own size. Blending them on screen would add resampling errors. */
async function subtract(frame) {
  const pair = [...frame.querySelectorAll("img")];
  await Promise.allSettled(pair.map((each) => each.decode()));
  if (pair.filter((each) => each.naturalWidth).length < 2) return frame.replaceChildren(absence());
  const canvas = html("canvas", { width: pair[0].naturalWidth, height: pair[0].naturalHeight });
  const context = canvas.getContext("2d");
  context.globalCompositeOperation = "difference";
  for (const each of pair) context.drawImage(each, 0, 0);
  frame.append(canvas);
}

/** Flipping only hides one of two loaded pictures, so that nothing else moves or blinks. */
function labelPair() {
  if (state.mode === "side") return;
  const words = panes.querySelector("figcaption");
  if (state.mode === "flip") {
    const front = Number(state.flipped);
    [...panes.querySelector(".frame").children].forEach(
      (each, side) => (each.hidden = side !== front),
    );
    words.replaceChildren(...caption(state.pair[front], `${"AB"[front]}: `));
  } else {
    panes.style.setProperty("--gain", $("#gain").value);
    words.replaceChildren(
      html("b", {}, `|${state.pair.map(nameOf).join(" − ")}| × ${$("#gain").value}`),
    );
  }
}
watch(["flipped"], labelPair);

watch(["scene"], () => {
  const pictures = [...new Set([...ranking, ...sourceCaptions(), ...state.pair])];
  [$("#first"), $("#second")].forEach((select, side) => {
    select.replaceChildren(...pictures.map((picture) => new Option(nameOf(picture))));
    select.selectedIndex = pictures.indexOf(state.pair[side]);
    select.onchange = () => update({ pair: state.pair.with(side, pictures[select.selectedIndex]) });
  });
});

function addChip(text, isOn, toggled) {
  const chip = html("button", { title: text, onclick: () => update(toggled()) }, text);
  watch(["shown", "showsSources"], () => (chip.ariaPressed = isOn()));
  $("#chips").append(chip);
}
addChip(
  "Sources",
  () => state.showsSources,
  () => ({ showsSources: !state.showsSources }),
);
for (const method of ranking) {
  const isOn = () => state.shown.includes(method);
  const others = () => state.shown.filter((each) => each !== method);
  addChip(nameOf(method), isOn, () => ({ shown: isOn() ? others() : [...state.shown, method] }));
}

function showScene(scene, ...chosen) {
  update({ scene, mode: "side", shown: [...new Set([...state.shown, ...chosen])] });
  $("#viewer").scrollIntoView();
}

const step = (by) => update({ scene: (state.scene + by + scenes.length) % scenes.length });
const flip = () => update({ flipped: !state.flipped });
for (const scene of scenes) $("#scene").append(new Option(scene));
$("#scene").onchange = ({ target }) => update({ scene: target.selectedIndex });
$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);
$("#zoom-in").onclick = () => zoom(1.5);
$("#zoom-out").onclick = () => zoom(1 / 1.5);
$("#zoom-reset").onclick = () => setView(0, 0, 1);
$("#flip").onclick = flip;
$("#gain").oninput = labelPair;
for (const button of $$("#modes button")) button.onclick = () => update({ mode: button.value });
addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
  if (key === "f" && !ctrlKey && !metaKey && !target.matches("select")) flip();
});
