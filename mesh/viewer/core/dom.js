// Builds elements and brings a page up to date with them. A string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
const LIVE_PROPERTIES = new Set(["value", "checked", "selected", "defaultValue", "defaultChecked"]);
const properties = new WeakMap();

/** `h("a.button.quiet", { href }, "Open")`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(SVG, tag), classes, rest);
}

function fill(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const own = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (name === "class") classes = [...classes, value].filter(Boolean);
    else if (name === "vars") setVariables(element, value);
    else if (name.startsWith("on") || LIVE_PROPERTIES.has(name)) own[name] = value;
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.setAttribute("class", classes.join(" "));
  element.append(...nodes(rest));
  properties.set(Object.assign(element, own), own);
  return element;
}

// The content security policy forbids style attributes, but not the object model.
function setVariables(element, variables) {
  for (const [name, value] of Object.entries(variables)) {
    element.style.setProperty(`--${name}`, value);
  }
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/**
 * Makes `parent` hold `children`, altering what is there in place, so that focus, scrolling,
 * typing and animations survive an update. `data-key` tells the members of a list apart.
 */
export function render(parent, ...children) {
  const wanted = nodes(children);
  const present = Map.groupBy(parent.childNodes, identity);
  const kept = wanted.map((node) => present.get(identity(node))?.shift());
  for (const unwanted of [...present.values()].flat()) unwanted.remove();
  let cursor = parent.firstChild;
  wanted.forEach((node, index) => {
    const placed = kept[index] ? update(kept[index], node) : node;
    if (placed === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(placed, cursor);
  });
}

function identity(node) {
  return `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  render(old, ...fresh.childNodes);
  const own = properties.get(fresh);
  for (const name of Object.keys(properties.get(old))) {
    if (name.startsWith("on") && !own[name]) old[name] = null;
  }
  for (const [name, value] of Object.entries(own)) {
    if (old[name] !== value) old[name] = value;
  }
  properties.set(old, own);
  return old;
}
