// Building elements. Strings only ever become text nodes, so nothing is parsed as HTML.

export const byId = (id) => document.getElementById(id);

/** `properties` are assigned to the element, and those under `data` to its dataset. */
export function element(tag, { data = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.dataset, data);
  node.append(...children);
  return node;
}

/** A button that runs the action of that name. See keys.js. */
export function actionButton(text, action, key, className = "") {
  const hint = key ? [element("kbd", {}, key)] : [];
  return element("button", { className, data: { action } }, text, ...hint);
}

/** A browser would break a line between the dashes of an option and its name. */
export const commandWords = (command) =>
  command.split(/(--\S+ \S+)/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

export const count = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

const COLOURS = 8;

export const colourOf = (label, labels) => Math.max(0, labels.indexOf(label)) % COLOURS;
