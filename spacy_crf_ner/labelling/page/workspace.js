// What the page is showing, and every change of it that needs the server.

import * as api from "./api.js";
import { currentProblem, hideProblem, showProblem } from "./banner.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { drawEmpty } from "./empty-view.js";
import { drawPassage } from "./passage-view.js";
import { drawState } from "./sidebar.js";
import { dropDraft, loadDraft, saveDraft } from "./storage.js";

const OFFLINE = "No connection.";
// Suggestions that arrive late must be on the screen this long before they can be accepted.
const READING_TIME_MS = 400;

export class Workspace {
  state = { ready: false };
  passage = null;
  editor = null;
  /** A label that was chosen before its words were selected. */
  armedLabel = null;
  /** Whether a request that will change the passage is under way. */
  isBusy = false;
  // The passages that this tab has answered, each as it was before.
  #answered = [];
  #acceptableFrom = 0;

  get labels() {
    return this.state.labels?.map(({ name }) => name) ?? [];
  }

  /** Whether a passage is on the screen. */
  get isEditing() {
    return this.passage !== null && this.labels.length > 0 && !this.state.stopped;
  }

  draw() {
    byId("work").hidden = !this.isEditing;
    byId("empty").hidden = this.isEditing;
    drawState(this.state);
    if (!this.isEditing) return drawEmpty(this.state);
    const { passage, editor, labels, armedLabel, state } = this;
    const canUndo = editor.isEdited || this.#answered.length > 0 || state.last !== null;
    drawPassage({ passage, editor, labels, armedLabel, state, canUndo });
  }

  /** Apply a change to the Editor, and show it. */
  edit(change) {
    if (!this.isEditing || this.isBusy) return;
    change(this.editor);
    if (this.editor.isEdited) saveDraft(this.passage, this.editor.spans);
    else dropDraft(this.passage);
    this.draw();
    byId("text").focus({ preventScroll: true });
  }

  /** With no key, the next unanswered passage. */
  open(key) {
    return this.#request("Not loaded.", async () => this.#show(await api.getPassage(key)));
  }

  answer(answer) {
    if (!this.isEditing) return;
    if (answer === "accept" && performance.now() < this.#acceptableFrom) {
      return showProblem("Not accepted yet.", "The model's suggestions have just arrived. Check them first.");
    }
    return this.#request("This answer is not saved.", async () => {
      const { passage } = this;
      const reply = await api.saveAnswer(passage, answer, this.editor.spans, this.labels);
      dropDraft(passage);
      this.#answered.push(passage);
      this.#show(reply);
    });
  }

  /** Take back the last edit, or else the last answer. */
  undo() {
    if (this.isEditing && this.editor.isEdited) return this.edit((editor) => editor.undo());
    const before = this.#answered.at(-1);
    const key = before?.key ?? this.state.last;
    if (!key) return;
    return this.#request("The answer is not undone.", async () => {
      const { passage: stored } = await api.getPassage(key);
      if (before?.answer) await api.saveAnswer(stored, before.answer, before.spans, before.labels);
      else await api.saveAnswer(stored, "undo", stored.spans, stored.labels);
      this.#answered.pop();
      this.#show(await api.getPassage(key));
    });
  }

  /** Resolves to the name as it was stored. */
  async addLabel(name) {
    const reply = await api.addLabel(name);
    this.state = reply.state;
    this.draw();
    return reply.name;
  }

  stop() {
    return this.#request("The server is not stopped.", async () => {
      this.state = { ...(await api.stop()).state, stopped: true };
      this.draw();
    });
  }

  /** Fetch the state, and a passage or its suggestions if the page is waiting for those. */
  async refresh() {
    if (this.isBusy || this.state.stopped) return;
    const { passage, state } = this;
    const isWaiting = () => !passage || (passage.awaits_model && this.#isUntouched());
    let reply;
    try {
      reply = await (isWaiting() ? api.getPassage(passage?.key) : api.getState());
    } catch (error) {
      if (!currentProblem() && !this.state.stopped) showProblem(OFFLINE, error.message);
      return;
    }
    if (currentProblem() === OFFLINE) hideProblem();
    if (this.isBusy || this.state !== state) return; // This reply is out of date.
    const hasNews = reply.passage && (!passage || !(reply.passage.awaits_model || reply.passage.answer));
    if (hasNews && isWaiting()) {
      if (passage) this.#acceptableFrom = performance.now() + READING_TIME_MS;
      return this.#show(reply);
    }
    this.state = reply.state;
    // Drawing the text again would end a drag of the mouse.
    if (this.isEditing && this.labels.length === state.labels?.length) drawState(this.state);
    else this.draw();
  }

  #isUntouched() {
    const isDragging = byId("reading").matches(":active");
    return !(this.editor.isEdited || this.editor.selection || this.armedLabel || isDragging);
  }

  #show({ passage, state }) {
    Object.assign(this, { passage, state, armedLabel: null });
    this.editor = passage && new Editor(passage, Boolean(state.nested));
    const draft = passage && loadDraft(passage);
    if (draft) this.editor.setSpans(draft);
    this.draw();
  }

  /** If it fails, the page stays as it is and offers to try again. */
  async #request(failure, send) {
    if (this.isBusy) return;
    this.isBusy = true;
    try {
      await send();
      hideProblem();
    } catch (error) {
      if (!(error instanceof api.ApiError)) throw error;
      if (error.stored && error.stored.key === this.passage?.key) this.#offerChoice(error.stored, failure, send);
      else showProblem(failure, error.message, { "Try again": () => this.#request(failure, send) });
    } finally {
      this.isBusy = false;
    }
  }

  #offerChoice(stored, failure, send) {
    showProblem(failure, "This passage has a different answer already, perhaps from another tab.", {
      "Show that answer": () => {
        const [mine, theirs] = [this.editor.spans, stored.spans];
        hideProblem();
        this.#show({ passage: stored, state: this.state });
        // One undo brings this tab's spans back.
        this.edit((editor) => [mine, theirs].forEach((spans) => editor.setSpans(spans)));
      },
      "Replace it with mine": () => {
        this.passage = stored;
        this.#request(failure, send);
      },
    });
  }
}
