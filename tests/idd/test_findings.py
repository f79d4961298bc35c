from inspect_coco.idd import TEMPLATE, score_instruction

PRECISE = 'Create hello.txt containing "Hi". Do not create other files.\n'


def found(text):
    return [(f.line, f.dimension, f.message) for f in score_instruction(text).findings]


def test_a_complete_instruction_has_no_findings():
    assert found(PRECISE) == []


def test_a_vague_phrase_is_quoted_at_its_own_line_and_section():
    text = (
        "---\ntitle: greeting\n---\n<!-- a\nnote -->\n## Requirements\n\n"
        f"{PRECISE}The script has to write the greeting and then go on to handle any\n"
        "errors gracefully.\n"
    )
    assert found(text) == [(10, "requirements", 'vague phrase "gracefully"')]


def test_a_figure_makes_a_comparison_exact():
    assert found(PRECISE + "The script must be fast.") == [
        (2, "instruction", 'vague phrase "fast"')
    ]
    assert found(PRECISE + "The script must be faster than 2 seconds.") == []


def test_a_missing_part_points_at_its_heading():
    text = 'Create hello.txt containing "Hi".\n\n**Limits**\n'
    assert found(text) == [(3, "constraints", "no limit on scope is stated")]


def test_every_placeholder_of_the_template_is_listed():
    assert [line for line, _, message in found(TEMPLATE) if "placeholder" in message] == [
        number for number, line in enumerate(TEMPLATE.splitlines(), 1) if "TODO" in line
    ]


def test_keyword_lists_repeats_and_foreign_sentences_are_named():
    text = (
        f"{PRECISE}\nmust should never only verify\n\nDo not create other files.\n\n"
        "Die Datei muss mit einem Zeilenumbruch enden.\n"
    )
    assert [(line, message) for line, _, message in found(text)] == [
        (3, "a list of keywords, not a sentence"),
        (5, "repeats line 1"),
        (7, "not read: this does not appear to be English"),
    ]


def test_an_open_question_is_named_and_costs_a_little():
    text = PRECISE + "\nShould it end in a newline?\n"
    assert found(text) == [(3, "instruction", "an open question")]
    assert score_instruction(text).score < score_instruction(PRECISE).score


def test_a_question_that_sets_the_task_is_not_open():
    assert found(PRECISE + "Could you put it in /tmp? How many bytes does it hold?") == []


def test_text_past_the_limit_is_reported():
    ((line, _, message),) = found(PRECISE + "\n" * 6000 + "Make it better.")
    assert line == 5000
    assert "not read past the limit" in message


def test_findings_stay_few():
    text = PRECISE + "".join(f"- Part {number} is nice.\n" for number in range(500))
    assert len(found(text)) == 20


def test_an_excerpt_cannot_drive_the_terminal():
    messages = [message for _, _, message in found("[describe \x1bc\x07 this]")]
    assert any("placeholder" in message for message in messages)
    assert all(message.isprintable() for message in messages)
