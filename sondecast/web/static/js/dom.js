// Building and updating elements. Text only ever goes in as text nodes, so users' text stays text.

const SVG_TAGS = new Set(["svg", "path", "circle", "line", "text"]);
const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit", "onkeydown"];

/** `h("a.quiet", {href}, "text")`. A `key` keeps an element's identity between updates. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const { key, class: more, ...rest } = attributes ?? {};
  element.key = key;
  const names = [...classes, more].flat().filter(Boolean);
  if (names.length) element.setAttribute("class", names.join(" "));
  for (const [name, value] of Object.entries(rest)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** Make `parent` hold `children`, touching only what differs, so that focus, selection and scroll survive.
 * An element that the caller keeps, such as a chart, must be a direct child here: `h` would pull it out of the page. */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  reconcile(parent, nodes(children));
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

function reconcile(parent, wanted) {
  const present = [...parent.childNodes];
  const keyed = new Map(present.filter((node) => node.key != null).map((node) => [node.key, node]));
  const loose = present.filter((node) => node.key == null);
  const kept = wanted.map((node) => {
    const old = node.key != null ? keyed.get(node.key) : loose.shift();
    keyed.delete(node.key);
    return old?.nodeName === node.nodeName ? update(old, node) : node;
  });
  const keep = new Set(kept);
  for (const node of present) if (!keep.has(node)) node.remove();
  kept.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
}

function update(old, node) {
  if (old === node) return old;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  // What was typed into a field gives way when the view changes its value, unless a date is being typed.
  const isTyping = old === document.activeElement && old.type !== "search";
  if (old.nodeName === "INPUT" && old.defaultValue !== node.defaultValue && !isTyping) old.value = node.defaultValue;
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of HANDLERS) old[name] = node[name];
  reconcile(old, [...node.childNodes]);
  return old;
}
