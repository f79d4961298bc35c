import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.skills.document import parse_document, read_document


@pytest.mark.parametrize(
    ("lines", "description", "valid"),
    [
        ("description: >-\n  Two\n  lines", "Two lines", True),
        ('description: "Say \\"hi\\""\ntools: [a, b]\nmetadata:\n  name: x', 'Say "hi"', True),
        ("description: !custom tagged", "tagged", True),
        ("description: Use when: asked\n  twice", "Use when: asked twice", False),
        ("description: [WIP] soon", "[WIP] soon", False),
        ('description: "Say "hi" now"', 'Say "hi" now', False),
        ("description: |\n  Kept\nargument-hint: [a] [b]", "Kept", False),
        ("description: Deep\nx: " + "[" * 5000, "Deep", False),
    ],
    ids=range(8),
)
def test_strict_and_loose_yaml(lines, description, valid):
    document = parse_document(f"---\nname: 007\n{lines}\n---\nBody\n---\n")
    assert (document.name, document.description) == ("007", description)
    assert document.body == "\nBody\n---\n"
    assert (document.problem is None) == valid


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Title\n", "no front matter"),
        ("---\nname: a\n", "no front matter"),
        ("\n---\nname: a\ndescription: b\n---\n", "first line"),
        ("---\nname: a\ndescription:\n---\n", "no description"),
        ("---\ndescription: b\n---\n", "no name"),
    ],
)
def test_says_what_may_hide_the_skill(text, cause):
    assert cause in parse_document(text).problem


def test_windows_file_reads_like_a_clean_one(tmp_path):
    text = "---\nname: a\ndescription: café\n---\nBody\n"
    (tmp_path / "SKILL.md").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_document(tmp_path / "SKILL.md") == parse_document(text)


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_quoted_description_comes_back(description):
    block = yaml.safe_dump({"name": "a", "description": description})
    assert parse_document(f"---\n{block}---\n").description == description.strip()


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("ab:\"'\\U9[]{}&*!|>#%@` \t\0\x1b")))
def test_no_description_costs_the_name(description):
    assert parse_document(f"---\nname: a\ndescription: {description}\n---\n").name == "a"
