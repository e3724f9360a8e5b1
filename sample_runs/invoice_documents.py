"""Invented bills and tool requests, each with its right answer."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from random import Random

from .writing import Row

TENANTS = ("alderway", "brightloom", "corvid", "dunmere")


@dataclass(frozen=True)
class Document:
    text: str
    expected: Row
    buyer: str = ""


@dataclass(frozen=True)
class Layout:
    template: str
    vendors: tuple[str, ...]
    goods: tuple[str, ...]
    prefix: str
    currency: str
    tax_percent: int
    max_price_cents: int
    date_pattern: str
    separators: str = ",."
    """Between thousands, then before the cents."""
    smudged: bool = False


_ENGLISH = Layout(
    "{vendor}\nINVOICE {number}\nDate: {date}\nBill to: {buyer}\n{lines}\n"
    "Subtotal {net}\nVAT 20% {tax}\nTotal due £{total}",
    ("Quarrybank Paper Ltd", "Ninefold Freight", "Saltmarsh Print Co", "Ironleaf Tools Ltd"),
    ("Toner", "Pallet wrap", "Site survey", "Desk lamp", "Cable reel", "Courier run"),
    "INV-",
    "GBP",
    20,
    24_000,
    "{0.day} {month} {0.year}",
)
_RECEIPT = Layout(
    "{vendor}\n{date}  #{number}\n{lines}\nSUBTOTAL {net}\nTAX 8% {tax}\nTOTAL ${total}\nTHANK YOU",
    ("Copper Kettle Deli", "Milepost Fuel Stop", "Tin Roof Market", "Lantern Street Cafe"),
    ("COFFEE", "BAGEL", "BATTERIES", "WATER 1L", "NOTEBOOK", "SALAD"),
    "R",
    "USD",
    8,
    1_400,
    "{0:%m/%d/%Y}",
)
LAYOUTS = {
    "en_invoices": _ENGLISH,
    "en_receipts": _RECEIPT,
    "de_invoices": Layout(
        "{vendor}\nRechnung Nr. {number}\nRechnungsdatum: {date}\nAn: {buyer}\n{lines}\n"
        "Netto {net}\nMwSt. 19 % {tax}\nGesamtbetrag {total} €",
        ("Nordlicht Bürowaren GmbH", "Talgrund Logistik KG", "Eisvogel Druck AG"),
        ("Druckerpapier", "Wartung", "Bürostuhl", "Schaltschrank", "Fracht", "Prüfgerät"),
        "RE-",
        "EUR",
        19,
        48_000,
        "{0:%d.%m.%Y}",
        ".,",
    ),
    "fr_invoices": Layout(
        "{vendor}\nFacture n° {number}\nDate : {date}\nClient : {buyer}\n{lines}\n"
        "Total HT {net}\nTVA 20 % {tax}\nTotal TTC {total} €",
        ("Papeterie du Héron SARL", "Transports Valbrume", "Atelier Clairpont SAS"),
        ("Cartouche", "Étagère", "Livraison", "Entretien", "Câblage", "Écran"),
        "FA-",
        "EUR",
        20,
        36_000,
        "{0:%d/%m/%Y}",
        " ,",
    ),
    "handwritten": replace(
        _ENGLISH,
        template="{vendor}\nno. {number}   {date}\nfor {buyer}\n{lines}\n[illegible]\n"
        "{net} + vat {tax}\ntotal £{total} pd cash",
        vendors=("Hedgerow Joinery", "Two Bridges Plumbing", "Old Mill Glazing"),
        goods=("hinges", "labour hrs", "copper pipe", "sealant", "call out", "oak board"),
        prefix="",
        max_price_cents=6_000,
        smudged=True,
    ),
    "medical": replace(
        _RECEIPT,
        template="{vendor}\nSTATEMENT {number}\nPatient: [redacted]\nPlan sponsor: {buyer}\n"
        "{lines}\nCharges {net}\nSurcharge 2% {tax}\nBalance due ${total}",
        vendors=("Larchfield Clinic", "Stillwater Bend Imaging", "Harbor Light Pharmacy"),
        goods=("Oxycodone 5 mg", "Toxicology screen", "Insulin pen", "X-ray", "Lipid panel"),
        prefix="ST-",
        tax_percent=2,
        max_price_cents=30_000,
    ),
}
_SMUDGES = {"o": "0", "l": "1", "s": "5", "e": "c", "a": "u", "n": "ri"}


def amount(cents: int, separators: str) -> str:
    return f"{cents / 100:,.2f}".translate(str.maketrans(",.", separators))


def _day(rng: Random) -> date:
    return date(2026, 10, 1) + timedelta(days=rng.randrange(61))


def _smudge(text: str, rng: Random) -> str:
    return "".join(_SMUDGES.get(c, c) if rng.random() < 0.3 else c for c in text)


def bill(layout: Layout, tenant: str, rng: Random) -> Document:
    lines, net = [], 0
    for name in rng.sample(layout.goods, rng.randint(1, 3)):
        count, price = rng.randint(1, 6), rng.randint(150, layout.max_price_cents)
        label = _smudge(name, rng) if layout.smudged else name
        lines.append(f"{count} x {label}  {amount(count * price, layout.separators)}")
        net += count * price
    tax = (net * layout.tax_percent + 50) // 100
    day, buyer = _day(rng), f"{tenant.title()} Group"
    record: Row = {
        "vendor": rng.choice(layout.vendors),
        "number": f"{layout.prefix}{rng.randint(10_000, 99_999)}",
        "currency": layout.currency,
        "tax": tax / 100,
        "total": (net + tax) / 100,
    }
    text = layout.template.format(
        vendor=record["vendor"],
        number=record["number"],
        date=layout.date_pattern.format(day, month="Oct" if day.month == 10 else "Nov"),
        buyer=buyer,
        lines="\n".join(lines),
        net=amount(net, layout.separators),
        tax=amount(tax, layout.separators),
        total=amount(net + tax, layout.separators),
    )
    dated = {"date": day.isoformat()} if "{date}" in layout.template else {}
    return Document(text, {**dated, "bill": record}, buyer)


def tool_request(rng: Random) -> Document:
    """A request whose right answer is one call of a tool in tools.json."""
    number, cents, day = f"INV-{rng.randint(10_000, 99_999)}", rng.randint(900, 400_000), _day(rng)
    money, currency = amount(cents, ",."), rng.choice(("EUR", "GBP", "USD"))
    name, text, extra = rng.choice(
        (
            (
                "schedule_payment",
                f"Pay {money} {currency} against {number} on {day}.",
                {"pay_on": day.isoformat()},
            ),
            (
                "record_credit",
                f"The vendor credited us {money} {currency} on {number}. Book it.",
                {},
            ),
            (
                "open_dispute",
                f"We were billed twice on {number}. Dispute {money} {currency}.",
                {"reason": "duplicate"},
            ),
            (
                "open_dispute",
                f"The goods on {number} never arrived, so contest {money} {currency}.",
                {"reason": "not_delivered"},
            ),
        )
    )
    arguments = {"invoice": number, "amount": cents / 100, "currency": currency, **extra}
    return Document(text, {"name": name, "arguments": arguments})
