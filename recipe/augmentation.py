"""Edited prose rewritten as people type it, with the teacher's entities kept.

A teacher reads clean text best. So its labels are carried over to the rewritten text, and the
student learns more about that kind of text than the teacher could show.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from spacy_crf_ner.runtime.decoding.tags import OUTSIDE, TagSet
from spacy_crf_ner.runtime.text.fine_tokenizer import cut_word
from spacy_crf_ner.runtime.text.gaps import Gap

from . import chatter
from .corpus import Passage, is_continuation

# The share of passages that each rewrite is applied to.
_SWAPPED, _INFORMAL, _SPACED, _WRAPPED = 0.15, 0.2, 0.15, 0.04
_LOWER_CASE, _UPPER_CASE, _TITLE_CASE = 0.1, 0.015, 0.015
# As spaCy's pipelines label them, in English and in other languages.
_PEOPLE = ("PERSON", "PER")
_HANDLE_OWNERS = (*_PEOPLE, "ORG")
_NAMES = (*_HANDLE_OWNERS, "GPE", "LOC", "FAC", "PRODUCT", "WORK_OF_ART", "EVENT", "NORP", "MISC")
_SPACE, _NONE, _JOINED = Gap.SPACE.value, Gap.NONE.value, Gap.JOINED.value
_LINE_BREAK = Gap.LINE_BREAK.value


class Augmenter:
    def __init__(self, passages: Iterable[Passage], tags: TagSet, rng: random.Random) -> None:
        self._rng = rng
        self._people, self._handle_owners, self._names = (
            {tags.names.index(f"B-{label}") for label in labels if label in tags.labels}
            for labels in (_PEOPLE, _HANDLE_OWNERS, _NAMES)
        )
        # A name counts once for each passage, so that the commonest do not crowd out the rest.
        self._mentions: dict[int, list[Passage]] = defaultdict(list)
        for passage in passages:
            found = (passage.cut(*span) for span in self._name_spans(passage))
            for mention in {tuple(mention.words): mention for mention in found}.values():
                if mention.words[0][0].isupper() and mention.words[-1].isalnum():
                    self._mentions[mention.tags[0]].append(mention)

    def __call__(self, passage: Passage) -> Passage:
        chance = self._rng.random
        is_informal = chance() < _INFORMAL
        if chance() < _SWAPPED or (is_informal and chance() < 0.5):
            passage = self._with_other_names(passage, first_names=is_informal)
        if is_informal:
            passage = self._informal(passage)
        if chance() < _SPACED:
            passage = self._spaced(passage)
        if chance() < _WRAPPED:
            passage = _wrapped(passage, width=self._rng.randint(50, 90))
        draw = chance()
        for share, change in (
            (_LOWER_CASE, str.lower),
            (_UPPER_CASE, str.upper),
            (_TITLE_CASE, str.capitalize),
        ):
            if (draw := draw - share) < 0:
                return passage._replace(words=list(map(change, passage.words)))
        return passage

    def fragment(self, sentence: Passage) -> Passage:
        """A few words with no sentence around them, as in a heading, a signature or a table."""
        rng, spans = self._rng, list(self._name_spans(sentence))
        if spans and (draw := rng.random()) < 0.4:
            name = sentence.cut(*rng.choice(spans))
            return self._list_with(name) if draw < 0.08 else name
        if (person := self._any_person()) and rng.random() < 0.15:
            person = person.cut(0, 1) if len(person.words[0]) > 2 and rng.random() < 0.6 else person
            greeting = _outside(chatter.interjection(rng) + rng.choice(["", ","]))
            lines = rng.choice([[person], [greeting, person], [greeting]])
            if rng.random() < 0.3:  # A signature, and the name that opens the next message.
                return joined([*lines, self._any_person()], _LINE_BREAK)
            return joined(lines, _SPACE)
        edges = [index for index, tag in enumerate(sentence.tags) if not is_continuation(tag)]
        first = rng.choice([0, rng.randrange(len(edges))])
        end = [*edges, len(sentence.tags)][min(first + rng.randint(1, 6), len(edges))]
        fragment = sentence.cut(edges[first], end)
        capitalised = rng.choice([0, 1, len(fragment.words)])
        fragment.words[:capitalised] = map(_capitalised, fragment.words[:capitalised])
        return fragment

    def _list_with(self, name: Passage) -> Passage:
        rng, others = self._rng, self._mentions[name.tags[0]] or [name]
        separator = [_outside(mark) for mark in rng.choice([",", ",", ";", "/", "-", "", "", ""])]
        items = [[*separator, other] for other in rng.choices(others, k=rng.randint(1, 3))]
        return joined([name, *chain(*items)], _SPACE if separator else _LINE_BREAK)

    def _name_spans(self, passage: Passage) -> Iterator[tuple[int, int]]:
        tags = passage.tags
        for start in [index for index, tag in enumerate(tags) if tag in self._names]:
            end = start + 1
            while end < len(tags) and is_continuation(tags[end]):
                end += 1
            yield start, end

    def _with_other_names(self, passage: Passage, *, first_names: bool) -> Passage:
        """Half of the names are replaced by others with their label, the same for the same."""
        rng, chosen, replacements = self._rng, {}, []
        for start, end in self._name_spans(passage):
            tag, key = passage.tags[start], tuple(passage.words[start:end])
            if key not in chosen:
                swaps = key[0][0].isupper() and self._mentions[tag] and rng.random() < 0.5
                other = rng.choice(self._mentions[tag]) if swaps else None
                if other and first_names and tag in self._people and rng.random() < 0.4:
                    other = other.cut(0, 1) if len(other.words[0]) > 2 else other
                chosen[key] = other
            if chosen[key] is not None:
                replacements.append((start, end, chosen[key]))
        return _replaced(passage, replacements)

    def _informal(self, passage: Passage) -> Passage:
        """Each writer has habits of their own, so each passage draws its own rates."""
        rng, chance = self._rng, self._rng.random
        lower_names, lost_marks = rng.choice([0, 0.3, 0.8]), rng.choice([0, 0.3, 0.9])
        stray_capitals, is_post = rng.choice([0, 0.03, 0.15]), chance() < 0.4
        replacements = []
        for start, end in self._name_spans(passage):
            name = passage.cut(start, end)
            if is_post and end - start <= 3 and "".join(name.words).isalpha() and chance() < 0.3:
                replacements.append((start, end, self._handle_or_hashtag(name)))
            elif (draw := chance()) < lower_names or draw > 0.96:
                change = str.lower if draw < lower_names else str.upper
                replacements.append((start, end, name._replace(words=[*map(change, name.words)])))
        typed, follows_lost_mark = Passage([], [], []), False
        for word, gap, tag in zip(*_replaced(passage, replacements), strict=True):
            if follows_lost_mark:
                gap, follows_lost_mark = _SPACE, False
            if tag == OUTSIDE and word in '.,";' and typed.words and chance() < lost_marks:
                follows_lost_mark = True
                continue
            if tag == OUTSIDE and word.isalpha():
                draw = chance()
                if draw < stray_capitals:
                    word = _capitalised(word) if chance() < 0.7 else word.upper()
                elif draw > 0.975:
                    word = chatter.misspelled(rng, word)
                elif chance() < lower_names:
                    word = word.lower()
                if is_post and gap == _SPACE and (draw := chance()) < 0.03:
                    is_hashtag = draw < 0.015 and len(word) > 3
                    _extend(typed, _outside("#" if is_hashtag else chatter.interjection(rng)))
                    gap = _NONE if is_hashtag else gap
            typed.words.append(word)
            typed.gaps.append(gap)
            typed.tags.append(tag)
        return self._with_chatter(typed) if is_post else typed

    def _handle_or_hashtag(self, name: Passage) -> Passage:
        rng, tag = self._rng, name.tags[0]
        is_handle = tag in self._handle_owners and rng.random() < 0.75
        words = rng.choice([name.words, [word.lower() for word in name.words]])
        if is_handle and len(words) > 1 and rng.random() < 0.25:
            pieces = [piece for word in words for piece in ("_", word)][1:]
            gaps = [_NONE] * len(pieces)
        else:
            pieces, gaps = ["".join(words)], [_NONE]
        if is_handle and rng.random() < 0.15:
            pieces, gaps = [*pieces, str(rng.randrange(100))], [*gaps, _JOINED]
        tags = [OUTSIDE, tag, *[tag + 1] * (len(pieces) - 1)]
        return Passage(["@" if is_handle else "#", *pieces], [_SPACE, *gaps], tags)

    def _with_chatter(self, passage: Passage) -> Passage:
        """A post often opens with whom it answers, and ends in an exclamation or a link."""
        rng, parts = self._rng, []
        person = self._any_person()
        if person and "".join(person.words).isalpha() and rng.random() < 0.2:
            parts.append(self._handle_or_hashtag(person))
        if rng.random() < 0.35:
            parts.append(_outside(chatter.interjection(rng)))
        parts.append(passage)
        while rng.random() < 0.4:
            parts.append(_outside(chatter.interjection(rng)))
        if person and rng.random() < 0.25:
            parts.append(_outside(chatter.address(rng, person.words)))
        return joined(parts, _SPACE)

    def _any_person(self) -> Passage | None:
        mentions = [self._mentions[tag] for tag in self._people if self._mentions[tag]]
        return self._rng.choice(mentions[0]) if mentions else None

    def _spaced(self, passage: Passage) -> Passage:
        """Tokens joined by spaces, as many corpora and tools leave them."""
        if "'s" in passage.words and self._rng.random() < 0.4:
            apart = [
                (at, at + 1, Passage(["'", "s"], [_SPACE] * 2, [tag, tag + tag % 2]))
                for at, (word, _, tag) in enumerate(zip(*passage, strict=True))
                if word == "'s"
            ]
            passage = _replaced(passage, apart)
        kept = _JOINED if self._rng.random() < 0.5 else _SPACE
        return passage._replace(gaps=[gap if gap == kept else _SPACE for gap in passage.gaps])


def joined(passages: list[Passage], gap: int) -> Passage:
    result = Passage([], [], [])
    for passage in passages:
        _extend(result, passage._replace(gaps=[gap, *passage.gaps[1:]]))
    return result


def _wrapped(passage: Passage, width: int) -> Passage:
    """In lines of a fixed width, whose breaks may fall inside an entity."""
    gaps, column = [], 0
    for word, gap in zip(passage.words, passage.gaps, strict=True):
        gaps.append(_LINE_BREAK if gap == _SPACE and column + len(word) > width else gap)
        column = len(word) + 1 + (0 if gaps[-1] == _LINE_BREAK else column)
    return passage._replace(gaps=gaps)


def _capitalised(word: str) -> str:
    return word[0].upper() + word[1:]


def _outside(text: str) -> Passage:
    """The text has no space in it."""
    words = cut_word(text)
    return Passage(words, [_SPACE, *[_NONE] * (len(words) - 1)], [OUTSIDE] * len(words))


def _extend(passage: Passage, more: Passage) -> None:
    for items, more_items in zip(passage, more, strict=True):
        items.extend(more_items)


def _replaced(passage: Passage, replacements: list[tuple[int, int, Passage]]) -> Passage:
    """The spans are in order. Each replacement takes the gap that stood before its span."""
    result, position = Passage([], [], []), 0
    for start, end, new in replacements:
        _extend(result, passage.cut(position, start))
        _extend(result, new._replace(gaps=[passage.gaps[start], *new.gaps[1:]]))
        position = end
    _extend(result, passage.cut(position, len(passage.words)))
    return result
