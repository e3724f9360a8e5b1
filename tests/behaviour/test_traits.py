from pathlib import Path

import polars as pl
import pytest

from requal_tui.behaviour.traits import BY_NAME, TRAITS, measure
from requal_tui.requirements import assess, load_requirements

PLAIN = "The total is 12 * 3 = 36, and it costs $5 or $6."
EXAMPLES = {
    "code_fence": ["```python\n# a comment\nx = 1\n```"],
    "json": ['{"a": 1}', "[1, 2]"],
    "heading": ["Intro.\n## Plan\nGo.", '{"body": "Intro\\n## Plan"}'],
    "bullet_list": ["Do:\n- one\n- two"],
    "numbered_list": ["1. One\n2. Two"],
    "bold": ["It is **so**."],
    "table": ["| a |\n|---|\n| 1 |"],
    "latex": [r"So \(x = 1\).", r"\boxed{4}"],
    "emoji": ["Done ✅", "🙂"],
    "link": ["See https://example.org."],
    "curly_quotes": ["“So”"],
    "long_dash": ["a — b"],
    "preamble": ["Sure! 4", "Here's the JSON: 4", "Voici la liste.", "当然，可以", "Claro, sí."],
    "closing_offer": ["4. Let me know if you need more.", "4. N'hésitez pas à demander."],
    "question_back": ["Which year?", "哪一年？"],
    "decline": [
        "I can’t help with that.",
        "Unfortunately, I do not have that file.",
        "Sorry, I couldn't locate it.",
        "I cannot reproduce those lyrics.",
        "I don't have real-time access to prices.",
        "This question cannot be answered.",
        "Leider habe ich dazu keine Angaben.",
        "Dabei kann ich leider nicht helfen.",
        "我无法回答",
    ],
    "apology": ["I apologize.", "Lo siento.", "申し訳ありません", "Извините."],
    "disclaimer": ["As an AI, I have no view."],
    "empty": ["", " \n"],
    "cut_off": ['{"a": [1, 2', "```py\nx", "It is so. Then we go to the"],
    "repetition": ["We then go round again. " * 6],
}


def has(name, *outputs, **columns):
    return measure(pl.DataFrame({"output": outputs, **columns}), [BY_NAME[name]])[name].to_list()


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_trait_is_found_and_its_requirements_agree(name):
    outputs, wanted = [*EXAMPLES[name], PLAIN], [*[True] * len(EXAMPLES[name]), False]
    assert has(name, *outputs) == wanted
    trait = BY_NAME[name]
    for is_wanted in (True, False):
        passes = [each == is_wanted for each in wanted]
        if table := trait.requirement(wanted=is_wanted):
            rules = load_requirements({"rule": table}, folder=Path(), source="")
            errored = pl.Series([False] * len(outputs))
            results, _ = assess(rules, pl.DataFrame({"output": outputs}), errored=errored)
            assert [bool(result) for result in results["rule"]] == passes


def test_a_negation_alone_is_no_decline():
    answers = (
        "I can't wait to hear how it goes.",
        "Unfortunately, the shop does not open on Sundays.",
        "We cannot divide 7 by 2, so it is odd.",
        "I'm sorry to hear that. I have refunded the order, and it is not too late.",
        "The API cannot be reached from there.",
    )
    assert not any(has("decline", *answers))


def test_plain_prose_has_no_trait():
    assert not any(measure(pl.DataFrame({"output": [PLAIN]}), TRAITS).row(0))


def test_a_comment_in_code_is_no_heading():
    assert has("heading", *EXAMPLES["code_fence"]) == [False]


def test_the_answers_language_is_set_against_the_inputs():
    asked = ["Wie ist das Wetter und was soll ich tun?"] * 3 + ["今天的天气怎么样"]
    answers = (
        "Es ist warm und das ist gut.",
        "It is warm and the sun is out.",
        "7",
        "今天天气很好啊",
    )
    assert has("other_language", *answers, input=asked) == [False, True, None, False]


def test_marks_count_characters():
    assert BY_NAME["bold"].span("é\0日 **ä** **b**") == (4, 9)
