import re

from .shipped import RUNS, parsed, rows, table


def outputs(run):
    return [row["output"] for row in rows("formatting", run).values()]


def test_heading_count_has_the_table_174_18_4_4():
    old, new = (
        [len(re.findall("(?m)^## ", parsed(text).get("body", ""))) == 3 for text in outputs(run)]
        for run in RUNS
    )
    assert table(old, new) == (174, 18, 4, 4)


def test_the_candidate_scores_196_of_200_on_no_fence():
    unfenced = ["```" not in text for text in outputs("candidate")]
    assert (sum(unfenced), len(unfenced)) == (196, 200)
