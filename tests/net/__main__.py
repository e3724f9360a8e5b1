"""Compare this tree with another revision: the frames that it reads, or its commands' answers."""

import argparse

from tests.net import commands, frames
from tests.net.builds import build

RELEASE = "6e14cab"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.net", description=__doc__)
    parser.add_argument("what", choices=["frames", "commands"])
    parser.add_argument("filters", nargs="*", help="only the names that hold one of these")
    parser.add_argument("--revision", default=RELEASE)
    parser.add_argument("--python", help="of an environment where the revision is installed")
    parser.add_argument("--text", action="store_true", help="compare wording too")
    given = parser.parse_intermixed_args()
    old = build(given.revision, given.python)
    if given.what == "frames":
        lines = frames.differences(old, frames.FOLDERS, given.filters, text=given.text)
    else:
        lines = commands.differences(old, given.filters, text=given.text)
    print(*lines, sep="\n")
    raise SystemExit(len(lines) > 1)
