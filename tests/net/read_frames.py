"""A script that either build runs: `read_frames.py JOBS ANSWERS` describes what each job reads."""

import json
import os
import sys
from pathlib import Path

from requal_tui.config.options import settings_from
from requal_tui.config.settings import read_settings
from requal_tui.errors import RequalError
from requal_tui.runs.load import models_in, read_items, read_run


def describe(run):
    """The parts of a run by name. A column is its list of values, and all else is text."""
    parts = {f"column {column.name}": list(map(repr, column)) for column in run.frame}
    parts |= {f"type of {name}": str(kind) for name, kind in run.frame.schema.items()}
    parts |= {f"doubt {doubt.kind}": str(doubt.fate) for doubt in run.doubts}
    parts |= {f"wording of {doubt.kind}": str(doubt) for doubt in run.doubts}
    parts["model"] = repr(run.model)
    parts["lower is better"] = repr(sorted(run.lower_is_better))
    return parts


def failure(error):
    if isinstance(error, RequalError):
        return {"error": f"exit {error.exit_code}", "wording of the error": str(error)}
    return {"error": f"crash: {error!r}"}


def each_model(location, reading):
    try:
        models = models_in(location, reading)
    except RequalError:
        return [location]
    return [f"{location}::{model}" for model in models] if len(models) > 1 else [location]


def answer(job):
    """Each location's parts. The later runs are read like the first, as candidates are."""
    os.chdir(job["folder"])
    if job["runs"]:
        settings = settings_from(dict(enumerate(job["runs"])), job["options"])
    else:
        settings = read_settings(Path())
    runs = dict(settings.runs)
    items = runs.pop("items", None)
    locations = list(runs.values())
    if len(locations) == 1:
        locations = each_model(locations[0], settings.reading)
    found, first = {}, None
    for location in locations:
        try:
            run = read_run(location, settings.reading, like=first)
        except Exception as error:
            found[location] = failure(error)
        else:
            found[location] = describe(run)
            first = first or run
    if items:
        found[f"{items} as items"] = describe(read_items(items, settings.reading))
    return found


if __name__ == "__main__":
    jobs, output = (Path(argument).absolute() for argument in sys.argv[1:])
    answers = {}
    for key, job in json.loads(jobs.read_text()).items():
        try:
            answers[key] = answer(job)
        except Exception as error:
            answers[key] = {"all": failure(error)}
    output.write_text(json.dumps(answers))
