// The dialog that finds a label by its name, or adds a new one.

import { byId, element } from "./dom.js";
import { listenToChoices } from "./keys.js";

const [dialog, field, choices] = ["label-dialog", "label-name", "label-choices"].map(byId);
listenToChoices(field, choices);

/** `onChoose` is given the name. If it rejects, the dialog stays open and shows why. */
export function openLabelDialog(labels, onChoose) {
  const choice = (name, note) => {
    const onclick = () =>
      onChoose(name).then(
        () => dialog.close(),
        (error) => (byId("label-error").textContent = `Not saved. ${error.message}`),
      );
    const pill = element("span", { className: "pill" }, note);
    return element("button", { onclick }, element("bdi", {}, name), pill);
  };
  field.oninput = () => {
    const name = field.value.trim();
    const isSame = (label) => label.toLowerCase() === name.toLowerCase();
    const found = labels.filter((label) => label.toLowerCase().includes(name.toLowerCase()));
    choices.replaceChildren(
      ...found.sort((a, b) => isSame(b) - isSame(a)).map((label) => choice(label, "")),
      ...(name && !labels.includes(name) ? [choice(name, "Add as a new label")] : []),
    );
    byId("label-error").textContent = "";
  };
  field.value = "";
  field.oninput();
  dialog.showModal();
}
