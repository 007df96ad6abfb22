// Selecting with the mouse. The browser does the dragging, since it knows about writing direction.

import { byId } from "./dom.js";

/** `onSelect` is given a function that applies the gesture to an Editor. */
export function listenToMouse(onSelect) {
  const text = byId("text");
  let pressed = null;
  byId("reading").addEventListener("mousedown", (event) => {
    pressed = event.button === 0 ? event.target : null;
  });
  document.addEventListener("mouseup", (event) => {
    if (!pressed) return;
    const [target, range] = [pressed, selectedRange(text)];
    pressed = null;
    getSelection().removeAllRanges();
    onSelect((editor) => {
      if (range && range.start < range.end) {
        editor.select(range, editor.byCharacters || event.altKey);
      } else if (target.dataset.span) {
        editor.selection = editor.spans[target.dataset.span];
      } else if (range && target.dataset.start) {
        click(editor, clickedCharacter(target, range.start, event.clientX), event.shiftKey);
      } else {
        editor.deselect();
      }
    });
  });
}

function click(editor, character, extendsSelection) {
  const from = editor.selection;
  if (!extendsSelection || !from) return editor.selectAt(character);
  const [start, end] = [Math.min(from.start, character.start), Math.max(from.end, character.end)];
  editor.select({ start, end });
}

/** The browser's selection, as offsets into the text. A part outside the text is left out. */
function selectedRange(text) {
  const selection = getSelection();
  if (!selection.rangeCount) return null;
  const offsetOf = (node, offset) => {
    const before = new Range();
    before.selectNodeContents(text);
    const side = before.comparePoint(node, offset);
    if (side === 0) before.setEnd(node, offset);
    return side < 0 ? 0 : before.toString().length;
  };
  const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
  return { start: offsetOf(startContainer, startOffset), end: offsetOf(endContainer, endOffset) };
}

/** A click puts the caret between two characters. This is the one under the pointer. */
function clickedCharacter(piece, caret, x) {
  const [first, last] = [Number(piece.dataset.start), Number(piece.dataset.end) - 1];
  let start = Math.min(Math.max(caret, first), last);
  if (start > first) {
    const previous = new Range();
    previous.setStart(piece.firstChild, start - 1 - first);
    previous.setEnd(piece.firstChild, start - first);
    const { left, right } = previous.getBoundingClientRect();
    if (left <= x && x < right) start -= 1;
  }
  return { start, end: start + 1 };
}
