// Drawing the session's state: the header, notices, the score, the counts and the model.

import { byId, colourOf, count, element } from "./dom.js";

const CHART = { width: 240, height: 56 };
const percent = (share) => Math.round(100 * share);

export function drawState(state) {
  const isCorrecting = state.mode === "correct";
  byId("title").textContent = isCorrecting ? "Correct" : "Label";
  byId("output").textContent = state.output;
  document.title = `${byId("title").textContent} · ${state.output}`;
  byId("search-button").hidden = !isCorrecting;
  byId("tools").hidden = Boolean(state.stopped);
  byId("sidebar").hidden = !state.ready || state.stopped || !state.labels.length;
  if (!state.ready) return;

  const notices = state.notices.map((text) => element("p", { className: "banner" }, text));
  byId("notices").replaceChildren(...notices);
  byId("score-panel").hidden = isCorrecting;
  byId("errors-panel").hidden = !isCorrecting;
  if (isCorrecting) drawErrors(state);
  else drawScore(state.score);
  drawCounts(state);
  byId("activity").textContent = state.refitting ? "Learning…" : state.checking ? "Checking…" : "";
  byId("model").textContent = isCorrecting ? checkerStatus(state) : learnerStatus(state);
}

function drawScore(score) {
  byId("f1").parentElement.hidden = !score;
  byId("trend").toggleAttribute("hidden", !score || score.history.length < 2);
  if (!score) {
    byId("advice").textContent = "";
    byId("score-basis").textContent =
      "Every fourth passage is drawn at random, and the model is tested on it before it learns " +
      "from it. Its F1 appears here once those hold ten entities.";
    return;
  }
  const [low, high] = score.interval.map(percent);
  byId("f1").textContent = percent(score.f1);
  byId("f1-unit").textContent = `F1, likely ${low} to ${high}`;
  const points = score.history.map((f1, index, { length }) => {
    const x = (CHART.width * index) / Math.max(1, length - 1);
    return `${x.toFixed(1)},${(CHART.height * (1 - f1)).toFixed(1)}`;
  });
  byId("trend-line").setAttribute("d", `M${points.join("L")}`);
  byId("trend-area").setAttribute("d", `M${points.join("L")}V${CHART.height}H0Z`);
  byId("advice").textContent = {
    unknown: "It is too early to see a trend.",
    rising: `Up ${percent(score.gain)} points since you had half as many answers. More labelling should pay.`,
    level: "No gain shows since you had half as many answers. If that lasts, stop here.",
  }[score.trend];
  byId("score-basis").textContent =
    `From ${count(score.entities, "entity", "entities")} in the last ` +
    `${count(score.passages, "random passage")}, each tested before it was learned.`;
}

function drawErrors({ waiting, recent }) {
  byId("waiting").textContent = waiting.toLocaleString("en");
  byId("waiting").nextElementSibling.textContent = `passage${waiting === 1 ? "" : "s"} to review`;
  const marks = recent.map((changed) => element("span", { className: changed ? "changed" : "" }));
  byId("recent").replaceChildren(...marks);
  byId("recent-text").textContent = recent.length
    ? `You changed ${recent.filter(Boolean).length} of the last ${count(recent.length, "passage")}. ` +
      "When few need a change, you can stop."
    : "The likeliest come first. The model is often wrong too, so accept a passage that is right.";
}

function drawCounts({ labels, accepted, skipped, changed }) {
  const names = labels.map(({ name }) => name);
  const most = Math.max(1, ...labels.map((label) => label.count));
  const rows = labels.map(({ name, count }) => {
    const bar = element("span", { className: "bar", data: { colour: colourOf(name, names) } });
    bar.style.setProperty("--share", `${(100 * count) / most}%`);
    return element("li", {}, element("bdi", {}, name), count.toLocaleString("en"), bar);
  });
  byId("counts").replaceChildren(...rows);
  const totals = [`${count(accepted, "passage")} accepted`];
  if (changed) totals.push(`${changed} changed`);
  if (skipped) totals.push(`${skipped} skipped`);
  byId("totals").textContent = totals.join(", ");
}

function learnerStatus(state) {
  const teacher = {
    loading: "The starting model is loading.",
    leads: "The starting model makes the suggestions, until yours is better.",
    overtaken: "Your model has overtaken the starting model.",
  }[state.teacher];
  const lacking = state.teacher === "leads" ? state.teacher_lacks : [];
  const lacks = lacking.length && `It cannot suggest ${lacking.join(", ")}.`;
  let learner = `Your model has learned from ${count(state.learned_from, "passage")}.`;
  if (!state.learned_from) learner = "Your model starts to learn once you have accepted three entities.";
  if (!state.learned_from && state.refitting) learner = "Your model is learning from your first answers.";
  if (!state.preset) learner = "Your model is loading. You need not wait for it.";
  const unreadable =
    state.unreadable && `${count(state.unreadable, "record")} could not be read. See the terminal.`;
  return [teacher, lacks, learner, unreadable].filter(Boolean).join(" ");
}

function checkerStatus(state) {
  if (!state.checked && state.checking) return "It is getting ready to check the corpus.";
  const name = state.teacher ? "Your model" : "A model";
  return `${name} has checked ${state.checked.toLocaleString("en")} of ${count(state.passages, "passage")}.`;
}
