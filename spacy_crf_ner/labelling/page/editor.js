// The spans and the selection of one passage. It knows nothing of the DOM or the server.

export const overlaps = (a, b) => a.start < b.end && b.start < a.end;
export const contains = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;
const sameRange = (a, b) => a.start === b.start && a.end === b.end;
const sameSpan = (a, b) => sameRange(a, b) && a.label === b.label;
const inOrder = (spans) => spans.toSorted((a, b) => a.start - b.start || b.end - a.end);

/** The characters as a reader sees them, such as a whole emoji, without whitespace. */
function graphemes(text) {
  return [...new Intl.Segmenter().segment(text)]
    .filter(({ segment }) => segment.trim())
    .map(({ index, segment }) => ({ start: index, end: index + segment.length }));
}

/** The tokenizer may cut inside an emoji. A word must not end there. */
function wholeGraphemes(words, characters) {
  const joined = [];
  for (const word of words) {
    const covered = characters.filter((character) => overlaps(character, word));
    if (!covered.length) continue;
    const [start, end] = [covered[0].start, covered.at(-1).end];
    if (joined.length && start < joined.at(-1).end) joined.at(-1).end = end;
    else joined.push({ start, end });
  }
  return joined;
}

export class Editor {
  /** A range, or one of `spans`, or null. */
  selection = null;
  byCharacters = false;
  #characters;
  #words;
  #allowsNesting;
  #earlierSpans = [];
  // Where the arrow keys go on from while nothing is selected.
  #caret = null;
  // Whether Shift and an arrow move the selection's end, and not its start.
  #movesEnd = true;

  constructor({ text, words, spans }, allowsNesting) {
    this.spans = inOrder(spans);
    this.#characters = graphemes(text);
    this.#words = wholeGraphemes(words, this.#characters);
    this.#allowsNesting = allowsNesting;
  }

  get isEdited() {
    return this.#earlierSpans.length > 0;
  }

  differsFrom(spans) {
    return spans.length !== this.spans.length || !spans.every((span) => this.#has(span));
  }

  /** The spans that `remove` would take away. */
  get selectedSpans() {
    if (!this.selection) return [];
    if (this.spans.includes(this.selection)) return [this.selection];
    return this.spans.filter((span) => overlaps(span, this.selection));
  }

  /** Select the words that a range touches, or with `exact` its characters. */
  select(range, exact = this.byCharacters) {
    const touched = (exact ? this.#characters : this.#words).filter((unit) => overlaps(unit, range));
    const snapped = touched.length ? { start: touched[0].start, end: touched.at(-1).end } : null;
    this.selection = snapped && (this.spans.find((span) => sameRange(span, snapped)) ?? snapped);
  }

  /** Select the word or character, or the innermost entity that holds it. */
  selectAt(range) {
    const span = !this.byCharacters && this.spans.findLast((span) => overlaps(span, range));
    if (span) this.selection = span;
    else this.select(range);
  }

  deselect() {
    this.#caret = this.selection ?? this.#caret;
    this.selection = null;
  }

  /** `step` is 1 or -1, here and below. */
  move(step) {
    const units = this.#units;
    const from = this.selection ?? this.#caret;
    const inside = this.selection ? units.filter((unit) => overlaps(unit, from)) : [];
    let target;
    if (!from) target = units.at(step > 0 ? 0 : -1);
    else if (this.byCharacters && inside.length > 1) target = inside.at(step > 0 ? -1 : 0);
    else if (step > 0) target = units.find((unit) => unit.start >= from.end);
    else target = units.findLast((unit) => unit.end <= from.start);
    if (target ??= this.selection ? null : from) this.selectAt(target);
    this.#movesEnd = true;
  }

  extend(step) {
    if (!this.selection) return this.move(step);
    const units = this.#units;
    let first = units.findIndex((unit) => overlaps(unit, this.selection));
    let last = units.findLastIndex((unit) => overlaps(unit, this.selection));
    if (first === last) this.#movesEnd = step > 0;
    if (this.#movesEnd) last += step;
    else first += step;
    if (units[first] && units[last]) this.select({ start: units[first].start, end: units[last].end });
  }

  moveBySpan(step) {
    const from = this.selection ?? this.#caret;
    const index = this.spans.indexOf(this.selection);
    let target;
    if (index >= 0) target = this.spans[index + step];
    else if (from && step > 0) target = this.spans.find((span) => span.start >= from.end);
    else if (from) target = this.spans.findLast((span) => span.start <= from.start);
    this.selection = target ?? this.spans.at(step > 0 ? 0 : -1) ?? this.selection;
    this.#movesEnd = true;
  }

  /** Make the selection an entity, or change its label. */
  label(label) {
    const { start, end } = this.selection;
    this.replace([this.selection], [{ start, end, label }]);
  }

  remove() {
    if (this.selectedSpans.length) this.replace(this.selectedSpans, []);
  }

  /** A new span also replaces those in its way. */
  replace(removed, added) {
    const nests = (a, b) => (contains(a, b) || contains(b, a)) && !sameSpan(a, b);
    const clashes = (a, b) => overlaps(a, b) && !(this.#allowsNesting && nests(a, b));
    const kept = this.spans.filter(
      (span) => !removed.some((old) => sameSpan(old, span)) && !added.some((one) => clashes(one, span)),
    );
    this.setSpans([...kept, ...added]);
  }

  setSpans(spans) {
    this.#earlierSpans.push(this.spans);
    this.spans = inOrder(spans);
    this.deselect();
  }

  undo() {
    this.spans = this.#earlierSpans.pop();
    this.deselect();
  }

  /** Whether the model's correction would change nothing any more. */
  hasTaken({ remove, add }) {
    const has = (span) => this.#has(span);
    const isAddedAgain = (span) => add.some((one) => sameSpan(one, span));
    return add.every(has) && remove.every((span) => isAddedAgain(span) || !has(span));
  }

  #has(span) {
    return this.spans.some((own) => sameSpan(own, span));
  }

  get #units() {
    return this.byCharacters ? this.#characters : this.#words;
  }
}
