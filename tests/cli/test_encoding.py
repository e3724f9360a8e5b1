from pathlib import Path

from tests.studies import requal


def test_every_command_that_reads_runs_takes_the_encoding(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, encoding, failing):
        rows = (f"q{i},{('北京', '上海')[i % 2]},{int(i >= failing)}\n" for i in range(200))
        Path(name).write_bytes(("id,city,passed\n" + "".join(rows)).encode(encoding))

    save("old.csv", "gbk", 4)
    save("new.csv", "utf-8", 2)
    save("live.csv", "shift_jis", 2)
    assert "old.csv:2: not UTF-8" in requal("compare", "old.csv", "new.csv").err
    ran = requal("compare", "old.csv", "new.csv", "--encoding", "gbk", "--format", "json")
    assert sum(ran.cells(city="北京")) == 100

    made = requal(
        "init", "study", "--incumbent", "old.csv", "--candidate", "new.csv", "--encoding", "gbk"
    )
    assert made.code == 0, made.err
    Path("study/gate.toml").write_text("[aggregate]\nmax_regression = 0.1\nrollback_below = 0.8\n")
    requal("freeze", "study", "--signer", "release-owner")
    assert requal("check", "study").code == 0
    japanese = ("--encoding", "shift_jis")
    assert "北京" in requal("monitor", "study", "--live", "live.csv", *japanese).out
    planned = requal("plan", "study", "--traffic", "live.csv", *japanese)
    assert planned.code == 0, planned.err
    requal("sample", "live.csv", "--by", "city", "--per-slice", "3", "-o", "drawn.csv", *japanese)
    assert Path("drawn.csv").read_text(encoding="utf-8").count("上海") == 3
