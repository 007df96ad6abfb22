// The page's start: what each key and button does.

import { byId } from "./dom.js";
import { openFinishDialog } from "./finish-dialog.js";
import { listenToKeys } from "./keys.js";
import { openLabelDialog } from "./label-dialog.js";
import { listenToMouse } from "./mouse.js";
import { openProposals } from "./passage-view.js";
import { openSearchDialog } from "./search-dialog.js";
import { restoreTheme, toggleTheme } from "./storage.js";
import { Workspace } from "./workspace.js";

const REFRESH_MS = 1000;

const workspace = new Workspace();
const edit = (change) => workspace.edit(change);

/** With nothing selected, the label waits for the next drag of the mouse. */
function chooseLabel(label) {
  edit((editor) => {
    const wasArmed = workspace.armedLabel === label;
    workspace.armedLabel = editor.selection || wasArmed ? null : label;
    if (editor.selection) editor.label(label);
  });
}

function moveSideways(step, extendsSelection) {
  const forwards = byId("text").matches(":dir(rtl)") ? -step : step;
  workspace.armedLabel = null;
  edit((editor) => (extendsSelection ? editor.extend(forwards) : editor.move(forwards)));
}

function search(scope) {
  openSearchDialog(scope, workspace.labels, (key) => workspace.open(key));
}

const ACTIONS = {
  left: ({ shift }) => moveSideways(-1, shift),
  right: ({ shift }) => moveSideways(1, shift),
  up: () => edit((editor) => editor.moveBySpan(-1)),
  down: () => edit((editor) => editor.moveBySpan(1)),
  characters: () => edit((editor) => (editor.byCharacters = !editor.byCharacters)),
  deselect() {
    workspace.armedLabel = null;
    edit((editor) => editor.deselect());
  },

  label: ({ index }) => index < workspace.labels.length && chooseLabel(workspace.labels[index]),
  findLabel() {
    openLabelDialog(workspace.labels, async (name) => {
      const isKnown = workspace.labels.includes(name);
      const label = isKnown ? name : await workspace.addLabel(name);
      if (isKnown || workspace.editor?.selection) chooseLabel(label);
    });
  },
  remove: () => edit((editor) => editor.remove()),
  takeProposal({ index }) {
    edit((editor) => {
      const proposal = openProposals(workspace.passage, editor)[index];
      if (proposal) editor.replace(proposal.remove, proposal.add);
    });
  },

  accept: () => workspace.answer("accept"),
  skip: () => workspace.answer("ignore"),
  undo: () => workspace.undo(),

  previous() {
    const key = workspace.passage ? workspace.passage.previous : workspace.state.last;
    if (key) workspace.open(key);
  },
  following: () => workspace.open(workspace.passage?.following),
  next: () => workspace.open(),
  history: () => search("answers"),
  search: () => search(workspace.state.mode === "correct" ? "corpus" : "answers"),

  theme: toggleTheme,
  help: () => byId("help-dialog").showModal(),
  finish: () => openFinishDialog(workspace.state),
  stop() {
    byId("finish-dialog").close();
    workspace.stop();
  },
};

listenToKeys((action, details) => {
  const isRunning = workspace.state.ready && !workspace.state.stopped;
  if (isRunning || action === "theme" || action === "help") ACTIONS[action](details);
});

listenToMouse((gesture) => {
  edit((editor) => {
    gesture(editor);
    if (workspace.armedLabel && editor.selection) chooseLabel(workspace.armedLabel);
  });
});

restoreTheme();
for (;;) {
  await workspace.refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
