// The scene viewer: pictures side by side, a flip between two, or their difference.
const sourceCaptions = () => sources[state.scene].map(([caption]) => caption);
const pair = () => [state.a, state.b];

/** Return the words that stand in place of a picture. */
function absence(picture) {
  const error = isMethod(picture) && methods[picture].errors[state.scene];
  if (error) return html("p", { class: "absent alarm" }, `${nameOf(picture)} failed: ${error}`);
  const words = `The run folder has no picture of this scene for ${nameOf(picture)}.`;
  return html("p", { class: "absent quiet" }, words);
}

function image(picture) {
  const src = isMethod(picture)
    ? methods[picture].pictures[state.scene]
    : new Map(sources[state.scene]).get(picture);
  if (!src) return absence(picture);
  return html("img", {
    src,
    alt: nameOf(picture),
    draggable: false,
    onload: ({ target }) =>
      target.isConnected &&
      panes.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight),
    onerror: ({ target }) => target.replaceWith(absence(picture)),
  });
}

function caption(picture, prefix = "") {
  const { metric, scene } = state;
  const score = isMethod(picture) ? `${metric.name} ${scoreText(metric, picture, scene)}` : "";
  return [html("b", {}, prefix + nameOf(picture)), html("small", {}, score)];
}

const pane = (pictures, words) =>
  html(
    "figure",
    {},
    html("figcaption", {}, words),
    html("div", { class: "frame", ...GESTURES }, pictures.map(image)),
  );

watch(["mode"], () => {
  for (const button of $$("#modes button")) button.ariaPressed = button.value === state.mode;
  for (const each of $$("[data-modes]")) each.hidden = !each.dataset.modes.includes(state.mode);
});

const PANE_KEYS = ["scene", "mode", "shown", "sources", "a", "b", "metric"];
watch(PANE_KEYS, () => {
  const pictures = [...(state.sources ? sourceCaptions() : []), ...state.shown];
  const sideBySide = () => pictures.map((each) => pane([each], caption(each)));
  panes.replaceChildren(...(state.mode === "side" ? sideBySide() : [pane(pair(), [])]));
  panes.dataset.mode = state.mode;
  if (state.mode === "difference") subtract(panes.querySelector(".frame"));
});

/** Subtract at the pictures' own size. Blending them on screen would add resampling errors. */
async function subtract(frame) {
  await Promise.allSettled([...frame.querySelectorAll("img")].map((each) => each.decode()));
  const loaded = [...frame.querySelectorAll("img")].filter((each) => each.naturalWidth);
  if (loaded.length < 2) return;
  const canvas = html("canvas", { width: loaded[0].naturalWidth, height: loaded[0].naturalHeight });
  const context = canvas.getContext("2d");
  context.globalCompositeOperation = "difference";
  for (const each of loaded) context.drawImage(each, 0, 0);
  frame.append(canvas);
}

// Flipping only hides one of two loaded pictures, so that nothing else moves or blinks.
watch([...PANE_KEYS, "flipped", "gain"], () => {
  const [words, front] = [panes.querySelector("figcaption"), Number(state.flipped)];
  panes.dataset.front = "AB"[front];
  panes.style.setProperty("--gain", state.gain);
  $("#gain").value = state.gain;
  if (state.mode === "flip") {
    words.replaceChildren(...caption(pair()[front], `${"AB"[front]}: `));
  } else if (state.mode === "difference") {
    words.replaceChildren(html("b", {}, `|${pair().map(nameOf).join(" − ")}| × ${state.gain}`));
  }
});

const goTo = (scene) => update({ scene: (scene + scenes.length) % scenes.length, view: WHOLE });
watch(["scene"], () =>
  fillMenu($("#scene"), [...scenes.keys()], (each) => scenes[each], state.scene, goTo),
);

watch(["scene", "a", "b"], () => {
  const pictures = [...new Set([...ranking, ...sourceCaptions(), ...pair()])];
  fillMenu($("#first"), pictures, nameOf, state.a, (a) => update({ a }));
  fillMenu($("#second"), pictures, nameOf, state.b, (b) => update({ b }));
});

/** Turn a method on or off. Two that are left alone become A and B. */
function toggled(method) {
  const others = state.shown.filter((each) => each !== method);
  const shown = state.shown.includes(method) ? others : [...others, method];
  return shown.length === 2 ? { shown, a: shown[0], b: shown[1] } : { shown };
}

function addChip(text, isOn, changes) {
  const chip = html("button", { title: text, onclick: () => update(changes()) }, text);
  watch(["shown", "sources"], () => (chip.ariaPressed = isOn()));
  $("#chips").append(chip);
}
addChip(
  "Sources",
  () => state.sources,
  () => ({ sources: !state.sources }),
);
for (const method of ranking) {
  addChip(
    nameOf(method),
    () => state.shown.includes(method),
    () => toggled(method),
  );
}

/** Open a scene with these methods in view: the first as A, and any second as B. */
function showScene(scene, ...chosen) {
  const [a, b] = new Set([...chosen, ...pair()]);
  visit({ scene, a, b: b ?? a, shown: [...new Set([...state.shown, ...chosen])] });
}

const flip = () => update({ mode: "flip", flipped: !state.flipped });
$("#previous").onclick = () => goTo(state.scene - 1);
$("#next").onclick = () => goTo(state.scene + 1);
$("#flip").onclick = flip;
$("#gain").oninput = ({ target }) => update({ gain: target.valueAsNumber });
for (const button of $$("#modes button")) button.onclick = () => update({ mode: button.value });
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || state.mode === "side") return;
  if (event.key.toLowerCase() !== "f") return;
  event.preventDefault(); // A menu that has the focus would jump to a name that starts with F.
  flip();
});
