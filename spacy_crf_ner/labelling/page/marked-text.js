// A text with its entities marked. Spans may nest and overlap, so the text is cut at every edge.

import { colourOf, element } from "./dom.js";
import { contains } from "./editor.js";

// The model is unsure of a suggestion below this confidence.
const SURE = 0.9;

export const isUnsure = (span) => span.confidence < SURE;

/** The nodes' text is exactly `text`. A tag's `data-span` is its index in `spans`. */
export function markedText(text, spans, labels, { selection = null, doubts = [] } = {}) {
  const ranges = [...spans, ...doubts, ...(selection ? [selection] : [])];
  const edges = new Set([0, text.length, ...ranges.flatMap(({ start, end }) => [start, end])]);
  const sorted = [...edges].sort((a, b) => a - b);
  return sorted.slice(1).flatMap((end, index) => {
    const piece = { start: sorted[index], end };
    const covering = spans.filter((span) => contains(span, piece));
    const innermost = covering.at(-1);
    const node = element("span", { data: piece }, text.slice(piece.start, end));
    if (innermost) node.dataset.colour = colourOf(innermost.label, labels);
    node.classList.toggle("marked", covering.length > 0);
    node.classList.toggle("inner", covering.length > 1);
    node.classList.toggle("unsure", covering.some(isUnsure));
    node.classList.toggle("doubted", doubts.some((doubt) => contains(doubt, piece)));
    node.classList.toggle("selected", selection !== null && contains(selection, piece));
    const ending = covering.filter((span) => span.end === end).reverse();
    return [node, ...ending.map((span) => tag(span, spans.indexOf(span), labels))];
  });
}

function tag(span, index, labels) {
  return element("span", {
    className: isUnsure(span) ? "tag unsure" : "tag",
    title: isUnsure(span) ? "The model is unsure of this." : "",
    data: { label: span.label, colour: colourOf(span.label, labels), span: index },
  });
}
