// The last step: the command that trains a model on the answers.

import { byId, commandWords, count } from "./dom.js";

export function openFinishDialog({ mode, accepted, changed, output, train }) {
  const saved =
    mode === "correct"
      ? `${output} holds the whole corpus, with ${count(changed, "corrected passage")}.`
      : `${output} holds ${count(accepted, "accepted passage")}.`;
  byId("finish-text").textContent = `${saved} This command trains a model on it, and scores it:`;
  byId("command").replaceChildren(...commandWords(train));
  const copy = byId("copy");
  copy.textContent = "Copy the command";
  copy.onclick = () =>
    navigator.clipboard.writeText(train).then(
      () => (copy.textContent = "Copied"),
      () => getSelection().selectAllChildren(byId("command")),
    );
  byId("finish-dialog").showModal();
}
