// Zooming and panning by mouse, fingers and keys. One transform moves every pane.
const ZOOM_STEP = 1.5;
const PAN_STEP = 0.1;
const MIDDLE = [0.5, 0.5];
const panes = $("#panes");

watch(["view"], () => {
  const { scale, x, y } = state.view;
  panes.style.setProperty("--view", `translate(${100 * x}%, ${100 * y}%) scale(${scale})`);
  panes.classList.toggle("zoomed", scale > 1);
  $("#zoom-reset").textContent = `${scale.toFixed(1)}×`;
});

/** Zoom, and bring the pixel at one point of the frame to another. Points are shares of it. */
function move(factor, [fromX, fromY] = MIDDLE, [toX, toY] = [fromX, fromY]) {
  const { scale, x, y } = state.view;
  const growth = between(1, scale * factor, MOST_ZOOM) / scale;
  update({ view: viewAt(scale * growth, toX - (fromX - x) * growth, toY - (fromY - y) * growth) });
}

function pointIn(frame, events) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [
    (average(events.map((event) => event.clientX)) - left) / width,
    (average(events.map((event) => event.clientY)) - top) / height,
  ];
}

const pointers = new Map();
const spread = ([a, b]) => (b && Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY)) || 1;

/** The handlers of a frame. One pointer drags, and two pinch. */
const GESTURES = {
  onwheel(event) {
    // The bare wheel scrolls the page. A pinch on a touchpad arrives as the wheel with Ctrl.
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const pixels = between(-40, event.deltaY * (event.deltaMode ? 30 : 1), 40);
    move(Math.exp(-pixels / 100), pointIn(this, [event]));
  },
  ondblclick(event) {
    move(ZOOM_STEP ** 2, pointIn(this, [event]));
  },
  onpointerdown(event) {
    if (event.isPrimary) pointers.clear();
    this.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  },
  onpointermove(event) {
    if (!this.hasPointerCapture(event.pointerId)) return;
    const before = [...pointers.values()];
    const after = [...pointers.set(event.pointerId, event).values()];
    move(spread(after) / spread(before), pointIn(this, before), pointIn(this, after));
  },
  onlostpointercapture: (event) => pointers.delete(event.pointerId),
};

const zoomIn = () => move(ZOOM_STEP);
const zoomOut = () => move(1 / ZOOM_STEP);
const showWhole = () => update({ view: WHOLE });
$("#zoom-in").onclick = zoomIn;
$("#zoom-out").onclick = zoomOut;
$("#zoom-reset").onclick = showWhole;

$("#viewer").onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input"))
    return;
  ({ "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: showWhole })[event.key]?.();
  if (event.key in ARROWS && state.view.scale > 1) {
    event.preventDefault();
    move(
      1,
      ARROWS[event.key].map((sign) => sign * PAN_STEP),
      [0, 0],
    );
  }
};
