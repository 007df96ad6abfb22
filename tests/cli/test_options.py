import ast
import re
from pathlib import Path

import pytest

import spacy_crf_ner
from spacy_crf_ner.cli._app import with_options
from spacy_crf_ner.outputs import check_replaceable


def test_a_setting_is_spelled_for_whoever_meets_the_error(cli):
    Path("config.cfg").write_text("mine")
    assert "pass --force to replace it" in cli("init", "config.cfg", status=1)
    with pytest.raises(ValueError, match="pass `force=True` to replace it"):
        check_replaceable(Path("config.cfg"), force=False)


@pytest.mark.parametrize(
    ("setting", "printed"),
    [
        ("`strict=True`", "--strict"),
        ("`tag_column=...`", "--tag-column"),
        ('`scheme="io"`', "--scheme io"),
        ('`tag_names=["O", "B-PER"]`', "--tag-names O,B-PER"),
        ('`fields={"text": "body", "id": "key"}`', "--fields text=body,id=key"),
        ("`max_depth=2`", "`max_depth=2`"),
    ],
)
def test_each_kind_of_value_is_spelled(setting, printed):
    assert with_options(f"Pass {setting}.") == f"Pass {printed}."


def test_only_the_command_line_names_an_option():
    """A whole command, to be typed as it stands, may have options."""
    package, found = Path(spacy_crf_ner.__file__).parent, []
    for file in set(package.rglob("*.py")) - set(package.glob("cli/*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                text = re.sub(r"`(python -m )?spacy [^`]*`?", "", node.value)
                found += [
                    (file.name, name) for name in re.findall(r"(?<![\w!\"-])--[a-z]\S+", text)
                ]
    assert not found
