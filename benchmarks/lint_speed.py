"""The time of `lint` on SmolLM2 with a warm cache, beside another release's.

Give the path of that release's `tokconform` command.
"""

import os
import subprocess
import sys
from statistics import median

from support import vocab

ROUNDS = 5


def timed(command):
    """Seconds by the clock, and of the processor with the command's own children included."""
    before = os.times()
    done = subprocess.run([command, "lint", vocab("smollm2")], capture_output=True, check=False)
    assert done.returncode in (0, 1) and b"pipeline-differs" in done.stdout, done.stderr
    spent = [after - start for start, after in zip(before, os.times(), strict=True)]
    return spent[4], spent[2] + spent[3]


def main():
    commands = ("tokconform", sys.argv[1])
    _warming, *rounds = ([*map(timed, commands)] for _ in range(ROUNDS + 1))
    for column, title in enumerate(("clock", "processor")):
        this, other = (median(pair[side][column] for pair in rounds) for side in (0, 1))
        print(f"{title:10}{this:.1f} s against {other:.1f} s: {this / other:.2f} times")


if __name__ == "__main__":
    main()
