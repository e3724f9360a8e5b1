"""Run two SmolLM2 models over 240 synthetic orders and record what they answer.

Needs torch and transformers, which requal itself does not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from .writing import Row, folder_argument, write_tables

SEED = 2
MODELS = {
    "incumbent": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "candidate": "HuggingFaceTB/SmolLM2-360M-Instruct",
}
BATCH_SIZE = 20
MAX_NEW_TOKENS = 48
PROMPT = [
    {"role": "system", "content": "Extract the order as JSON. Copy the item and city as written."},
    {"role": "user", "content": "Send two desks to Oslo."},
    {"role": "assistant", "content": '{"item": "desks", "quantity": 2, "city": "Oslo"}'},
]


@dataclass(frozen=True)
class Language:
    goods: str
    cities: str
    three_to_twelve: str
    wordings: dict[str, str]


LANGUAGES = {
    "en": Language(
        goods="chairs lamps printers ladders kettles monitors shelves mirrors",
        cities="Leeds Denver Dublin Toronto Perth Bristol Austin Glasgow",
        three_to_twelve="three four five six seven eight nine ten eleven twelve",
        wordings={
            "request": "Please deliver {quantity} {item} to {city}.",
            "question": "Could you ship {quantity} {item} to our office in {city}?",
            "city_first": "Our {city} branch needs {quantity} {item} by Friday.",
            "reference": "Order {reference}: {quantity} {item} for the depot in {city}.",
        },
    ),
    "de": Language(
        goods="Stühle Lampen Drucker Leitern Wasserkocher Monitore Regale Spiegel",
        cities="Köln Hamburg Graz Zürich Leipzig Bremen München Basel",
        three_to_twelve="drei vier fünf sechs sieben acht neun zehn elf zwölf",
        wordings={
            "request": "Bitte liefern Sie {quantity} {item} nach {city}.",
            "question": "Könnten Sie {quantity} {item} an unser Büro in {city} schicken?",
            "city_first": "Unsere Filiale in {city} braucht bis Freitag {quantity} {item}.",
            "reference": "Bestellung {reference}: {quantity} {item} für das Lager in {city}.",
        },
    ),
    "fr": Language(
        goods="chaises lampes imprimantes échelles bouilloires écrans étagères miroirs",
        cities="Lyon Nantes Genève Lille Montréal Bordeaux Liège Toulouse",
        three_to_twelve="trois quatre cinq six sept huit neuf dix onze douze",
        wordings={
            "request": "Merci de livrer {quantity} {item} à {city}.",
            "question": "Pourriez-vous envoyer {quantity} {item} à notre bureau de {city} ?",
            "city_first": "Notre agence de {city} a besoin de {quantity} {item} pour vendredi.",
            "reference": "Commande {reference} : {quantity} {item} pour le dépôt de {city}.",
        },
    ),
}


def make_items() -> list[Row]:
    """Every language in every wording, with the quantity in digits and in words."""
    rng = Random(SEED)
    items: list[Row] = []
    for code, language in LANGUAGES.items():
        cells = [(w, n) for w in language.wordings for n in ("digits", "words")]
        number = 0
        for wording, numerals in cells:
            # Each quantity once in a cell, so that no order is asked twice.
            for quantity, word in enumerate(language.three_to_twelve.split(), 3):
                number += 1
                order = {
                    "item": rng.choice(language.goods.split()),
                    "quantity": quantity,
                    "city": rng.choice(language.cities.split()),
                }
                written = order | {"quantity": word if numerals == "words" else quantity}
                text = language.wordings[wording].format(
                    **written, reference=rng.randint(1000, 9999)
                )
                items.append(
                    {
                        "id": f"{code}-{number:03}",
                        "language": code,
                        "wording": wording,
                        "numerals": numerals,
                        "input": text,
                        "expected": order,
                    }
                )
    return items


def run_model(name: str, items: Sequence[Row]) -> Iterator[Row]:
    """Greedy answers. No latency is recorded: a batch's time is not a request's."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for start in range(0, len(items), BATCH_SIZE):
        batch = items[start : start + BATCH_SIZE]
        prompts = tokenizer.apply_chat_template(
            [[*PROMPT, {"role": "user", "content": item["input"]}] for item in batch],
            add_generation_prompt=True,
            padding=True,
            return_dict=True,
            return_tensors="pt",
        )
        generated = model.generate(**prompts, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)
        answers = generated[:, prompts["input_ids"].shape[1] :].tolist()
        for item, mask, tokens in zip(batch, prompts["attention_mask"], answers, strict=True):
            if tokenizer.eos_token_id in tokens:  # the rest is padding
                tokens = tokens[: tokens.index(tokenizer.eos_token_id) + 1]
            yield {
                "id": item["id"],
                "model": name.partition("/")[2],
                "output": tokenizer.decode(tokens, skip_special_tokens=True),
                "input_tokens": int(mask.sum()),
                "output_tokens": len(tokens),
            }
        print(f"{name}: {start + len(batch)} of {len(items)}", flush=True)


if __name__ == "__main__":
    orders = make_items()
    runs = {role: run_model(name, orders) for role, name in MODELS.items()}
    write_tables(folder_argument(__doc__), {"items": orders, **runs})
