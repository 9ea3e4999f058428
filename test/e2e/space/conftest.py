import os

import pytest
from ledger_tools import HINT, ON, change, make


@pytest.fixture
def holed(jet, tmp_path):
    """A file with "a", "c" and "d", and a ledger that lists the hole of "b"."""
    path = make(tmp_path / "holed.h5")
    jet.call(change, path, "b", options=ON)
    return path


@pytest.fixture
def hints(tmp_path):
    try:
        os.setxattr(tmp_path, HINT, b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")
