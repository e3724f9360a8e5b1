"""Write the synthetic `lenient` study: a judge that passes most of the candidate's wrong sums."""

from collections import Counter
from random import Random

from .writing import Row, folder_argument, write_tables

SEED = 14
MODELS = {"incumbent": "till-1", "candidate": "till-2"}
JUDGE = "marker-1"
RIGHT, CAUGHT, MISSED = "right", "wrong, and failed by the judge", "wrong, and passed by the judge"
# The incumbent's answer, the candidate's, whether their words are the same, and how many items.
KINDS: Counter[tuple[str, str, bool]] = Counter(
    {
        (RIGHT, RIGHT, True): 58,
        (CAUGHT, CAUGHT, True): 2,
        (RIGHT, RIGHT, False): 3,
        (RIGHT, MISSED, False): 50,
        (RIGHT, CAUGHT, False): 1,
        (CAUGHT, RIGHT, False): 2,
        (CAUGHT, MISSED, False): 4,
    }
)
GOODS = ("mugs", "pens", "candles", "notebooks", "towels", "bowls", "plants", "socks")
# Both models draw on these, so that the wording gives neither away.
WORDINGS = ("The total is ${}.", "That comes to ${}.", "You pay ${} in all.", "It adds up to ${}.")


def make_tables() -> dict[str, list[Row]]:
    rng = Random(SEED)
    kinds = list(KINDS.elements())
    rng.shuffle(kinds)
    orders = [(good, n, price) for good in GOODS for n in range(2, 7) for price in range(3, 10)]
    tables: dict[str, list[Row]] = {"items": [], "incumbent": [], "candidate": []}
    drawn = zip(kinds, rng.sample(orders, len(kinds)), strict=True)
    for index, ((*answers, alike), (good, count, price)) in enumerate(drawn):
        item_id, total = f"sum-{index + 1:03}", count * price
        question = f"What do {count} {good} cost at ${price} each?"
        tables["items"].append({"id": item_id, "input": question, "expected": f"${total}"})
        wordings = [rng.choice(WORDINGS)] * 2 if alike else rng.sample(WORDINGS, 2)
        wrong = total + rng.choice((-price, price, 10))
        for (role, model), answer, wording in zip(MODELS.items(), answers, wordings, strict=True):
            output = wording.format(total if answer == RIGHT else wrong)
            grade = {"passed": answer != CAUGHT, "judge_model": JUDGE}
            tables[role].append({"id": item_id, "model": model, "output": output} | grade)
    return tables


if __name__ == "__main__":
    write_tables(folder_argument(__doc__), make_tables())
