import sys

from requal_tui.cli import program

if __name__ == "__main__":
    sys.exit(program())
