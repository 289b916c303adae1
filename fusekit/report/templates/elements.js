// Making elements, and reaching them with the keyboard.
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

/** Fill an element. Strings become text nodes, so a name is never read as markup. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity));
  return element;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function table(headings, rows) {
  const head = headings.map((each) => html("th", { scope: "col" }, each));
  return html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows));
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Make a row of elements one stop of the Tab key. Arrows walk along it, and Enter clicks. */
function walkable(elements) {
  elements.forEach((element, index) => {
    element.tabIndex = index ? -1 : 0;
    element.onkeydown = (event) => {
      if (event.altKey || event.metaKey) return; // With an arrow, that is Back or Forward.
      const [right, down] = ARROWS[event.key] ?? [];
      const next = { Home: 0, End: elements.length - 1 }[event.key] ?? index + right + down;
      if (event.key === "Enter") element.onclick?.();
      else if (isNaN(next)) return;
      else elements[next]?.focus();
      event.preventDefault();
    };
  });
  return elements;
}

/** Return the attributes of a shape that tells about itself under the pointer or the focus. */
function telling(text) {
  const tip = $("#tip");
  function show({ target }) {
    const { left, right, top } = target.getBoundingClientRect();
    Object.assign(tip, { textContent: text, hidden: false });
    const x = right + tip.offsetWidth + 24 < innerWidth ? right + 6 : left - tip.offsetWidth - 6;
    tip.style.translate = `${scrollX + Math.max(x, 0)}px ${scrollY + top - 12}px`;
  }
  const hide = () => (tip.hidden = true);
  return {
    "aria-label": text,
    onpointerenter: show,
    onfocus: show,
    onpointerleave: hide,
    onblur: hide,
  };
}
