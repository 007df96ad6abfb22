// Drawing the passage's card: the labels, the text, the model's corrections and the hint.

import { actionButton, byId, colourOf, element } from "./dom.js";
import { NUMBER_KEYS } from "./keys.js";
import { isUnsure, markedText } from "./marked-text.js";

const REASONS = {
  random: "Drawn at random, to score the model",
  uncertain: "Chosen to teach the model most",
  error: "Likely label error",
};
const ANSWERS = { accept: "Accepted", ignore: "Skipped", undo: "Answer undone" };

export function drawPassage({ passage, editor, labels, armedLabel, state, canUndo }) {
  const proposals = openProposals(passage, editor);
  drawLabels(labels, armedLabel ?? editor.selection?.label);
  byId("number").textContent = `Passage ${passage.number.toLocaleString("en")}`;
  byId("source").textContent = passage.source ?? "";
  byId("reason").textContent =
    passage.answer && editor.differsFrom(passage.spans)
      ? "Changed. Accept to save it."
      : (ANSWERS[passage.answer] ?? REASONS[passage.reason] ?? "");
  byId("reading").lang = state.lang === "xx" ? "" : state.lang;
  byId("before").textContent = passage.before.trim();
  byId("after").textContent = passage.after.trim();
  const marks = { selection: editor.selection, doubts: proposals.flatMap((one) => [...one.remove, ...one.add]) };
  byId("text").replaceChildren(...markedText(passage.text, editor.spans, labels, marks));
  byId("proposals").replaceChildren(...proposals.map((one, index) => proposal(one, index, passage, labels)));
  byId("hint").textContent = hint({ passage, editor, labels, armedLabel, state });
  byId("remove").hidden = !editor.selectedSpans.length;
  byId("characters").ariaPressed = editor.byCharacters;
  byId("previous").disabled = !passage.previous;
  byId("following").disabled = passage.is_next;
  byId("undo").disabled = !canUndo;
}

export const openProposals = (passage, editor) =>
  passage.proposals.filter((proposal) => !editor.hasTaken(proposal));

function drawLabels(labels, active) {
  const buttons = labels.map((label, index) =>
    element(
      "button",
      { ariaPressed: label === active, data: { action: "label", index, colour: colourOf(label, labels) } },
      element("kbd", {}, NUMBER_KEYS[index] ?? ""),
      element("bdi", {}, label),
    ),
  );
  const text = labels.length > NUMBER_KEYS.length ? "Find or add" : "Add a label";
  byId("labels").replaceChildren(...buttons, actionButton(text, "findLabel", "L", "quiet"));
}

function proposal({ remove, add }, index, { text }, labels) {
  const start = Math.min(...[...remove, ...add].map((span) => span.start));
  const end = Math.max(...[...remove, ...add].map((span) => span.end));
  const shifted = add.map((span) => ({ ...span, start: span.start - start, end: span.end - start }));
  const words = element("bdi", {}, ...markedText(text.slice(start, end), shifted, labels));
  const sentence = add.length
    ? ["The model reads this as ", words]
    : ["The model sees no entity in “", words, "”"];
  const button = actionButton("Take this", "takeProposal", index ? "" : "M");
  button.dataset.index = index;
  return element("li", {}, element("span", {}, ...sentence), button);
}

function hint({ passage, editor: { selection, spans }, labels, armedLabel, state }) {
  // The isolates keep right-to-left words from reordering the sentence around them.
  const quoted = (text) => `“\u2068${text.length > 60 ? `${text.slice(0, 60)}…` : text}\u2069”`;
  if (armedLabel) return `Now drag over the words that are ${quoted(armedLabel)}.`;
  if (selection) {
    const words = quoted(passage.text.slice(selection.start, selection.end));
    return selection.label
      ? `${words} is ${selection.label}. Press another label's number to change it.`
      : `Press a label's number to mark ${words}.`;
  }
  const newLabels = labels.filter((label) => passage.labels && !passage.labels.includes(label));
  if (passage.answer === "accept" && newLabels.length) {
    return `This answer says nothing of ${newLabels.join(", ")}. Mark any, and accept it again.`;
  }
  if (!spans.length && passage.awaits_model && state.teacher?.match(/loading|leads/)) {
    return "The model's suggestions are on their way. You need not wait for them.";
  }
  if (spans.some(isUnsure)) return "The model is unsure of the dashed ones. Click one to change it.";
  if (spans.length) return "Click an entity to change it, or select words to mark another.";
  return "Select words with the mouse or the arrow keys. If there is no entity, accept it as it is.";
}
