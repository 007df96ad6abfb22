import json

TEXT = "Ada left Lyon"
ADA, LYON = [0, 3, "PER"], [9, 13, "LOC"]
BOTH = [("Ada", "PER"), ("Lyon", "LOC")]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def doccano(*spans, text=TEXT):
    return {"id": len(text), "text": text, "label": list(spans)}


def test_members_copies_add_up_and_unseen_texts_are_skipped(convert):
    unseen = doccano(text="Bo left")
    result = convert(
        {
            "admin.jsonl": lines(doccano(), unseen),
            "ann.jsonl": lines(doccano(ADA), unseen),
            "bob.jsonl": lines(doccano(ADA, LYON), unseen),
        }
    )
    assert (result.texts, result.entities) == ([TEXT], BOTH)
    assert "no span in any member's copy, skipped\n    admin.jsonl:2" in result.notes


def test_members_exports_may_be_joined_in_one_file(convert):
    records = [{**doccano(*spans), "Comments": []} for spans in ([], [ADA])]
    assert convert(records).texts == [TEXT]


def test_the_same_id_on_another_text_is_another_document(convert):
    files = {"a.jsonl": lines(doccano(ADA)), "b.jsonl": lines(doccano(ADA, text="Bob left Rome"))}
    assert convert(files).texts == [TEXT, "Bob left Rome"]


def test_prodigy_passes_are_merged_across_files(convert):
    def answer(start, end, label):
        spans = [{"start": start, "end": end, "label": label}]
        return lines({"text": TEXT, "spans": spans, "answer": "accept", "_input_hash": 1})

    result = convert({"per.jsonl": answer(*ADA), "loc.jsonl": answer(*LYON)}, strict=True)
    assert (result.texts, result.entities, result.outside) == ([TEXT], BOTH, ["left"])


def test_brat_members_folders(convert):
    files = {"a/1.txt": TEXT, "a/1.ann": "", "b/1.txt": TEXT, "b/1.ann": "T1\tPER 0 3\tAda\n"}
    assert convert(files).texts == [TEXT]


def test_a_text_that_is_empty_in_every_copy_is_kept_once_it_is_checked(convert):
    files = {"a/1.txt": TEXT, "a/1.ann": "", "b/1.txt": TEXT, "b/1.ann": "#\tchecked\n"}
    assert convert(files).outside == TEXT.split()
    files = {name: lines(doccano()) for name in ("ann.jsonl", "bob.jsonl")}
    assert convert(files, fields={"spans": "label"}).outside == TEXT.split()


def test_a_folder_keeps_its_order(convert):
    files = {"a.conll": "One O\n", "b.jsonl": lines(doccano(ADA)), "c.conll": "Three O\n"}
    assert convert(files).texts == ["One", TEXT, "Three"]
