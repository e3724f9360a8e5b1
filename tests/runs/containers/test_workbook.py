import io
import random
import zipfile
from xml.sax.saxutils import escape

import pytest

from requal_tui.config.reading import Reading
from requal_tui.doubts import Fate
from requal_tui.errors import BadInputError
from requal_tui.runs.load import models_in, read_items
from tests.runs.conftest import fates
from tests.studies import requal

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
TABLE = [["id", "area", "passed"], [7, "beds", True], [8, "pests", False], [9, "beds", True]]


def cell(value):
    if isinstance(value, bool):
        return f'<c t="b"><v>{value:d}</v></c>'
    if isinstance(value, int | float):
        return f"<c><v>{value}</v></c>"
    is_xml = value.startswith("<c")
    return value if is_xml else f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'


def sheet(rows, after=""):
    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    return f"<worksheet><sheetData>{data}</sheetData>{after}</worksheet>"


def parts(strings=(), **sheets):
    listed = "".join(f'<sheet name="{s}" sheetId="1" r:id="{s}"/>' for s in sheets)
    link = '<Relationship Id="{0}" Type="{1}/worksheet" Target="worksheets/{0}.xml"/>'
    links = "".join(link.format(name, RELATIONS) for name in sheets)
    top = f'<Relationship Id="a" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
    return {
        "_rels/.rels": f"<Relationships>{top}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": '<styleSheet><cellXfs><xf/><xf numFmtId="22"/></cellXfs></styleSheet>',
        "xl/sharedStrings.xml": f"<sst>{''.join(f'<si><t>{s}</t></si>' for s in strings)}</sst>",
    } | {
        f"xl/worksheets/{name}.xml": rows if isinstance(rows, str) else sheet(rows)
        for name, rows in sheets.items()
    }


def packed(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def book(strings=(), **sheets):
    return packed(parts(strings, **sheets))


def test_the_table_is_found_after_notes_and_a_title_and_before_totals(files):
    rows = [["March run"], [], *TABLE, ["Total", "", "<c><f>SUM(C4:C6)</f><v>2</v></c>"]]
    run = files.run(book(Notes=[["by", "QA"], ["on", "Monday"]], Results=rows), "a.xlsx")
    assert run.frame.select("id", "score").rows() == [("7", 1), ("8", 0), ("9", 1)]
    assert set(fates(run).values()) == {Fate.RESOLVED}


def test_formulas_errors_dates_and_merged_labels(files):
    noon = '<c s="1"><v>45292.5</v></c>'
    rows = [
        ["id", "area", "passed", "timestamp"],
        [1, '<c t="s"><v>0</v></c>', '<c t="b"><f>1=1</f><v>1</v></c>', noon],
        [2, "<c/>", '<c t="e"><f>NA()</f><v>#N/A</v></c>', noon],
    ]
    merged = '<mergeCells><mergeCell ref="B2:B3"/></mergeCells>'
    found = files.columns(book(["beds"], Results=sheet(rows, merged)), "a.xlsx")
    assert (found["score"], found["fields.area"]) == ([1, None], ["beds", "beds"])
    assert found["timestamp"][0].isoformat() == "2024-01-01T12:00:00+00:00"


@pytest.mark.parametrize("saved", ["<v/>", "<v>0</v>"])
def test_formulas_that_were_never_calculated_block_a_pass(files, saved):
    rows = [["id", "passed", "cost"], *([n, True, f"<c><f>1+1</f>{saved}</c>"] for n in (1, 2))]
    assert fates(files.run(book(Results=rows), "a.xlsx"))["formulas"] is Fate.BLOCKS


def test_a_sheet_is_picked_by_name_for_runs_and_items(files):
    name = files.write("a.xlsx", book(old=TABLE, new=TABLE[:3], Items=[["id", "lang"], [7, "de"]]))
    assert models_in(name, Reading(), folder=files.folder) == ("old", "new")
    run = files.read("a.xlsx::NEW")
    assert (run.model, run.frame.height) == ("new", 2)
    assert read_items("a.xlsx::Items", Reading(), folder=files.folder).frame.row(0) == ("7", "de")
    files.write("b.xlsx", book(old=TABLE))
    for location, message in [(name, "2 sheets: old and new"), ("b.xlsx::x", 'no sheet "x"')]:
        with pytest.raises(BadInputError, match=message):
            files.read(location)


def test_a_model_is_picked_under_a_header_of_two_rows(files):
    rows = [["", "old", "", "new", ""], ["id", "output", "passed", "output", "passed"]]
    files.write("a.xlsx", book(Results=[*rows, [1, "x", True, "y", False]]))
    assert files.read("a.xlsx::Results::new").frame.select("output", "score").row(0) == ("y", 0)


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + sheet(TABLE), "document type"),
        (sheet([*TABLE, ['<c r="XFD1048576"><v>1</v></c>']]), "delete the stray cells"),
        (sheet(TABLE, "<a>" * 200 + "</a>" * 200), "levels deep"),
        (sheet([['<c t="s"><v>0</v></c>'] * 100] * 30), "of text, which is the limit"),
        (sheet(TABLE)[:-30], "damaged"),
    ],
    ids=["entity", "far cell", "nesting", "copied string", "cut"],
)
def test_a_hostile_sheet_is_refused(files, xml, message):
    assert message in files.refusal(book(["x" * 2**20], Results=xml), "a.xlsx")


def test_damage_is_an_error_and_never_a_crash(files):
    chance, refused = random.Random(1), 0
    for _ in range(40):
        members = parts(Results=TABLE)
        name = chance.choice([*members])
        at = chance.randrange(len(members[name]))
        members[name] = members[name][:at] + chance.choice('<>"9x') + members[name][at + 1 :]
        try:
            files.run(packed(members), "a.xlsx")
        except BadInputError:
            refused += 1
    assert refused > 10


def test_a_stray_cell_far_below_the_table_is_named_and_a_near_one_is_harmless(files):
    def with_space_in(row):
        stray = f'<row r="{row}"><c r="S{row}" t="inlineStr"><is><t> </t></is></c></row>'
        return book(Results=sheet(TABLE).replace("</sheetData>", f"{stray}</sheetData>"))

    assert "row 900,000 and column 19" in files.refusal(with_space_in(900_000), "a.xlsx")
    assert files.columns(with_space_in(60_000), "a.xlsx")["score"] == [1, 0, 1]


def test_a_table_away_from_the_corner_keeps_its_rows_and_merged_labels(files):
    rows = [[], [], *(["<c/>", "<c/>", *row] for row in TABLE), ["<c/>", "<c/>", 10, "<c/>", True]]
    merged = '<mergeCells><mergeCell ref="D6:D7"/></mergeCells>'
    found = files.columns(book(Blank=[], Results=sheet(rows, merged)), "a.xlsx")
    assert found["fields.area"] == ["beds", "pests", "beds", "beds"]


def test_a_full_sheet_past_the_limit_is_refused(files, monkeypatch):
    monkeypatch.setattr("requal_tui.runs.limits.MAX_CELLS", 11)
    assert "cells, which is the limit" in files.refusal(book(Results=TABLE), "a.xlsx")


@pytest.mark.parametrize(
    "header", [["id", "output", "passed"], ["id", "Antwort", "Richtig"], ["passed", "output", "id"]]
)
@pytest.mark.parametrize("order", [1, -1])
def test_formulas_are_named_where_they_leave_a_needed_column_empty(files, header, order):
    formula = "<c><f>1=1</f><v/></c>"
    sheets = [
        [["id", "passed"], [0, 0], [1, 1]],
        [header, *([n, "x", formula] for n in (0, 1))],
    ]
    paths = [files.folder / files.write(f"{n}.xlsx", book(R=s)) for n, s in enumerate(sheets)]
    ran = requal("compare", *paths[::order])
    assert ran.code == 2 and "never been calculated" in " ".join(ran.err.split())
