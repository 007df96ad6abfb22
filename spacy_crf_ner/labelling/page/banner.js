// The banner for a problem that needs the person, such as an answer that was not saved.

import { byId, element } from "./dom.js";

/** `choices` maps each button's text to what it does. The first one gets the focus. */
export function showProblem(title, text, choices = {}) {
  const buttons = Object.entries(choices).map(([name, onclick]) => element("button", { onclick }, name));
  byId("problem-title").textContent = title;
  byId("problem-text").textContent = text;
  byId("problem-actions").replaceChildren(...buttons);
  byId("problem").hidden = false;
  buttons[0]?.focus();
}

export function hideProblem() {
  byId("problem").hidden = true;
}

/** The title of the problem that is shown, if any. */
export const currentProblem = () => (byId("problem").hidden ? null : byId("problem-title").textContent);
