"""Hands over to the compiled command."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from h5jet import _installation


def main() -> None:
    # `h5jet run` passes its state on, so undo what starting Python did: it ignores two signals, and may set LC_CTYPE.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with contextlib.suppress(OSError):
        original = dict(entry.partition(b"=")[::2] for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
        os.environb.pop(b"LC_CTYPE", None)
        if b"LC_CTYPE" in original:
            os.environb[b"LC_CTYPE"] = original[b"LC_CTYPE"]
    try:
        os.execv(_installation.command(), ["h5jet", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"h5jet: cannot run {_installation.command()}: {error.strerror}")


if __name__ == "__main__":
    main()
