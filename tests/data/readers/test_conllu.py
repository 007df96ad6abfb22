def conllu(*rows):
    return "".join("\t".join([index, form, *"_______", misc]) + "\n" for index, form, misc in rows)


def test_conllu_keeps_entities_and_spacing(convert):
    rows = conllu(
        ("1", "Ada", "NE=U-PER"),
        ("2-3", "won't", "_"),
        ("2", "wo", "_"),
        ("3", "n't", "_"),
        ("3.1", "go", "_"),
        ("4-5", "zum", "_"),
        ("4", "zu", "_"),
        ("5", "dem", "_"),
        ("6", "Lyon", "SpaceAfter=No|name=B-LOC"),
        ("7", ".", "_"),
    )
    result = convert(f"# newdoc id = d1\n{rows}\n", strict=True)
    assert (result.texts, result.ids) == (["Ada won't zu dem Lyon."], ["d1"])
    assert (result.entities, result.unknown) == ([("Ada", "PER"), ("Lyon", "LOC")], [])


def test_conllu_without_entities_does_not_teach_that_there_are_none(convert):
    result = convert(conllu(("1", "Ada", "_"), ("2", "left", "_")))
    assert result.unknown == ["Ada", "left"]
    assert "no NE= in MISC" in result.notes


def test_conllu_takes_the_written_word_unless_an_entity_starts_inside_it(convert):
    def sentence(*tags):
        parts = zip(("2", "3", "4"), ("de", "el", "Sur"), tags, strict=True)
        rows = [("1", "Voy", "_"), ("2-3", "del", "_"), *((i, w, f"NE={t}") for i, w, t in parts)]
        return "# text = Voy del Sur\n" + conllu(*rows)

    assert convert(sentence("B-LOC", "I-LOC", "I-LOC")).entities == [("del Sur", "LOC")]
    assert convert(sentence("O", "B-LOC", "I-LOC")).entities == [("el Sur", "LOC")]
