import json

import pytest

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.load import read_run


def rows(**columns):
    """Records with these fields, numbered from 0."""
    cells = zip(*columns.values(), strict=True)
    return [{"id": n, **dict(zip(columns, row, strict=True))} for n, row in enumerate(cells)]


def fates(run):
    return {doubt.kind: doubt.fate for doubt in run.doubts}


class Files:
    """Writes small runs into a folder and reads them back."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        """Bytes and text go in as they are; anything else as JSON or JSONL, by the name."""
        if name.endswith(".jsonl") and isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def read(self, location, **options):
        return read_run(location, Reading(**options), folder=self.folder)

    def run(self, content, name=None, **options):
        name = name or ("run.jsonl" if isinstance(content, list) else "run.csv")
        return self.read(self.write(name, content), **options)

    def candidate(self, old, new, **options):
        """`new`, read like `old`."""
        like = self.run(old, **options)
        name = self.write("new.jsonl" if isinstance(new, list) else "new.csv", new)
        return read_run(name, Reading(**options), folder=self.folder, like=like)

    def columns(self, content, name=None, **options):
        return self.run(content, name, **options).frame.to_dict(as_series=False)

    def refusal(self, content, name=None, **options):
        with pytest.raises(BadInputError) as caught:
            self.run(content, name, **options)
        return str(caught.value)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
