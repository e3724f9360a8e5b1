import gzip
import json

import pytest

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError, EncodingError
from requal_tui.runs import read_items, stream_records

WORDS = {"gbk": "北京", "shift_jis": "表示", "cp1253": "Αθήνα", "cp1252": "Café"}


def saved(word, name):
    rows = [{"id": "a", "output": "plain"}, {"id": "b", "output": word}]
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    return {
        "run.csv": f"id,output\na,plain\nb,{word}\n",
        "run.jsonl": "\n" + "\n".join(lines),
        "run.json": "[\n" + ",\n".join(lines) + "]",
    }[name]


@pytest.mark.parametrize("name", ["run.csv", "run.jsonl", "run.json"])
@pytest.mark.parametrize("encoding", WORDS)
def test_a_code_page_is_asked_for_and_then_spares_unicode_files(files, name, encoding):
    text = saved(WORDS[encoding], name)
    with pytest.raises(EncodingError, match=rf"^{name}:3: not UTF-8 text;.* --encoding"):
        files.run(text.encode(encoding), name)
    for actual in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        run = files.run(text.encode(actual), name, encoding=encoding)
        assert run.frame["output"].to_list() == ["plain", WORDS[encoding]]
        assert [doubt.kind for doubt in run.doubts] == ["encoding"] * (actual == encoding)


def test_items_and_logs_take_the_encoding(files):
    name = files.write("i.csv.gz", gzip.compress("id,input\na,北京\n".encode("gbk")))
    reading = Reading(encoding="gbk")
    assert read_items(name, reading, folder=files.folder).frame["input"].to_list() == ["北京"]
    (batch,) = stream_records(name, reading, folder=files.folder)
    assert batch.frame["input"].to_list() == ["北京"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_one_bad_byte_is_found_on_its_line_far_into_a_file(files, end):
    rows = [b"id,output", *(f"q{i},Zürich".encode() for i in range(9000)), b"last,Z\xfcrich"]
    assert files.refusal(end.encode().join(rows)).startswith("run.csv:9002: not UTF-8")


@pytest.mark.parametrize("name", ["latin-99", "base64", "", "utf-7"])
def test_an_encoding_that_cannot_be_used_is_refused_even_for_plain_files(files, name):
    with pytest.raises(BadInputError, match=r"^--encoding "):
        files.run("id,passed\na,1\n", encoding=name)


def test_a_wrong_encoding_that_cannot_read_the_file_says_so(files):
    assert ":2: not gbk text" in files.refusal(b"id,output\na,\xff\xff\n", encoding="gbk")


def test_half_of_an_emoji_is_replaced_in_tags_as_it_is_in_an_output(files):
    found = files.columns('id,output,tags\na,x,"[""cut \\ud83d""]"\n')
    assert found["fields.tags"] == [["cut \ufffd"]]
