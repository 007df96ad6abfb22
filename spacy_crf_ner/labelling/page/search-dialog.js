// The dialog that lists passages: the earlier answers, or those of the corpus that match.

import * as api from "./api.js";
import { byId, element } from "./dom.js";
import { listenToChoices } from "./keys.js";
import { markedText } from "./marked-text.js";

const TYPING_PAUSE_MS = 150;
const ANSWERS = { accept: "Accepted", ignore: "Skipped" };

const [dialog, field, select, list] = ["search-dialog", "query", "query-label", "results"].map(byId);
listenToChoices(field, list);

/** `scope` is "answers" or "corpus". `onChoose` is given a passage's key. */
export function openSearchDialog(scope, labels, onChoose) {
  let latest, timer;

  const row = ({ key, text, spans, match, answer }) => {
    const onclick = () => {
      dialog.close();
      onChoose(key);
    };
    const marked = markedText(text, spans, labels, { selection: match.start < match.end ? match : null });
    const pill = element("span", { className: "pill" }, ANSWERS[answer] ?? "");
    return element("button", { onclick }, element("span", { dir: "auto" }, ...marked), pill);
  };

  async function load(offset) {
    const query = (latest = { scope, query: field.value, label: select.value, offset });
    let reply;
    try {
      reply = await api.search(query);
    } catch (error) {
      byId("results-note").textContent = error.message;
      return;
    }
    if (query !== latest) return;
    const rows = reply.results.map(row);
    list.replaceChildren(...[...list.children].slice(0, offset), ...rows);
    if (offset) rows[0]?.focus();
    const onclick = () => load(offset + rows.length);
    if (reply.more) list.append(element("button", { onclick }, "Show more"));
    const isFiltered = query.query || query.label || scope === "corpus";
    const nothing = isFiltered ? "No passage matches." : "Each passage that you answer is listed here.";
    byId("results-note").textContent = list.children.length ? "" : nothing;
  }

  field.oninput = select.onchange = () => {
    latest = null;
    list.replaceChildren(); // Otherwise Enter could open a result of the previous query.
    byId("results-note").textContent = "Searching…";
    clearTimeout(timer);
    timer = setTimeout(load, TYPING_PAUSE_MS, 0);
  };
  dialog.onclose = () => {
    latest = null;
    clearTimeout(timer);
  };
  byId("search-heading").textContent = scope === "corpus" ? "Search the corpus" : "Your answers";
  select.replaceChildren(new Option("Any label", ""), ...labels.map((label) => new Option(label, label)));
  field.value = "";
  list.replaceChildren();
  dialog.showModal();
  load(0);
}
