// What stands in the passage's place when there is none, with the reason and the way on.

import { actionButton, byId, commandWords, count, element } from "./dom.js";

export function drawEmpty(state) {
  const { icon, title, text, actions = [] } = explain(state);
  byId("empty-icon").className = icon;
  byId("empty-text").textContent = text;
  // The state is drawn every second, which must not take the focus from a button.
  if (byId("empty-title").textContent !== title) byId("empty-actions").replaceChildren(...actions);
  byId("empty-title").textContent = title;
}

function readingProgress({ read, copied, output }) {
  if (copied) return `${copied.toLocaleString("en")} of ${count(read, "document")} are copied to ${output}.`;
  if (read) return `${count(read, "document has", "documents have")} been read, and will be checked and copied to ${output}.`;
  return "A large input takes a moment.";
}

function explain(state) {
  const search = actionButton("Search the corpus", "search", "/");
  const history = actionButton("Look through your answers", "history", "H");
  const finish = actionButton("Train a model", "finish", "F", "primary");
  if (state.stopped) {
    return {
      icon: "tick",
      title: "The server has stopped",
      text: `Your answers are in ${state.output}. This command trains a model on them:`,
      actions: [element("pre", {}, ...commandWords(state.train))],
    };
  }
  if (!state.ready) {
    return {
      icon: "spinner",
      title: "Reading your documents",
      text: `${readingProgress(state)} This page goes on by itself.`,
    };
  }
  if (!state.labels.length && state.teacher === "loading") {
    return { icon: "spinner", title: "Loading the starting model", text: "Its labels will be yours." };
  }
  if (!state.labels.length) {
    return {
      icon: "plus",
      title: "What do you want to find?",
      text:
        "Add a label for each kind of entity, such as PERSON or PRODUCT. You then mark them in " +
        "one passage at a time, and a model learns to suggest them.",
      actions: [actionButton("Add a label", "findLabel", "L", "primary")],
    };
  }
  if (state.mode === "label") {
    return {
      icon: "tick",
      title: "You have answered every passage",
      text: `${count(state.accepted, "accepted passage is", "accepted passages are")} in ${state.output}.`,
      actions: [history, finish],
    };
  }
  if (state.checking) {
    return {
      icon: "spinner",
      title: "Looking for likely errors",
      text:
        "A model that has not seen a passage is checking its labels. The first results take " +
        "about a minute, and you can search the corpus meanwhile.",
      actions: [search],
    };
  }
  return {
    icon: "tick",
    title: state.checked ? "No likely errors are left" : "No model could check this corpus",
    text: `${state.output} holds the whole corpus, with your corrections. You can still search it and change any passage.`,
    actions: [search, finish],
  };
}
