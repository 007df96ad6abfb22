// Keys and buttons. Both run an action by its name.

const KEYS = {
  Enter: "accept",
  Escape: "deselect",
  Delete: "remove",
  Backspace: "remove",
  ArrowLeft: "left",
  ArrowRight: "right",
  ArrowUp: "up",
  ArrowDown: "down",
  "[": "previous",
  "]": "following",
  "/": "search",
  "?": "help",
  c: "characters",
  f: "finish",
  h: "history",
  l: "findLabel",
  m: "takeProposal",
  n: "next",
  s: "skip",
  t: "theme",
  u: "undo",
};
const BY_POSITION = { BracketLeft: "[", BracketRight: "]", Slash: "/" };
// Any other key that is held down must act only once, or it would answer passages unseen.
const REPEATING = new Set(["left", "right", "up", "down"]);

export const NUMBER_KEYS = [..."1234567890"];

/** `run` is given the action's name, and `{ shift, index }`. */
export function listenToKeys(run) {
  document.addEventListener("keydown", (event) => {
    const [action, index] = actionOf(event);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.has(action)) run(action, { shift: event.shiftKey, index });
  });
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (!button) return;
    button.blur(); // Otherwise Enter would press it again, and not accept the passage.
    run(button.dataset.action, { index: Number(button.dataset.index ?? 0) });
  });
  document.addEventListener("click", (event) => {
    event.target.closest("[data-close]")?.closest("dialog").close();
  });
}

function actionOf(event) {
  if (document.querySelector("dialog[open]") || event.isComposing) return [];
  if (event.key === "Enter" && event.target.closest("button")) return [];
  const key = latinKey(event);
  // AltGr, which some keyboards need for a bracket, is reported as Ctrl and Alt together.
  if (event.metaKey || event.ctrlKey !== event.altKey) {
    return key === "z" && !event.altKey && !event.shiftKey ? ["undo"] : [];
  }
  // By position, since the number row of a French keyboard types digits only with Shift.
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  if (digit && !(key in KEYS)) return ["label", NUMBER_KEYS.indexOf(digit)];
  return [KEYS[key], 0];
}

/** On a keyboard for another script, a key stands for the Latin one in its place. */
function latinKey({ key, code }) {
  if (key.length > 1) return key;
  if (key <= "~") return key.toLowerCase();
  return BY_POSITION[code] ?? code.replace("Key", "").toLowerCase();
}

/** In a dialog, the arrows go from the field through its choices, and Enter takes the first. */
export function listenToChoices(field, choices) {
  field.closest("dialog").addEventListener("keydown", (event) => {
    const stops = [field, ...choices.children];
    const [index, step] = [stops.indexOf(event.target), { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    const takesFirst = event.key === "Enter" && index === 0;
    if (index < 0 || event.isComposing || !(step || takesFirst)) return;
    event.preventDefault();
    if (takesFirst) choices.firstElementChild?.click();
    else stops[index + step]?.focus();
  });
}
