"""The lint's check of the direction of includes, on small made-up trees."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / ".ci/check_includes.py"
FOLDERS = "base cache engine/read freespace tools test include/h5jet connector/host connector/dataset connector/vol"


@pytest.fixture
def check(tmp_path):
    """Checks a file whose second line is `line`, in a tree with an x.h in each folder. Returns the complaints."""

    def write_and_check(source, line):
        for name in [*(f"{folder}/x.h" for folder in FOLDERS.split()), source]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"#include <vector>\n{line}\n")
        done = subprocess.run([sys.executable, SCRIPT, source], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
        return done.stdout

    return write_and_check


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("base/a.cc", '#include "h5jet/x.h"'),
        ("base/a.cc", '// #include "cache/x.h"'),
        ("engine/read/a.cc", '#include "cache/x.h"'),
        ("engine/write/a.cc", '#include "engine/read/x.h"'),
        ("connector/vol/a.cc", '#include "connector/dataset/x.h"'),
        ("connector/vol/a.cc", '#include "x.h"'),
        ("connector/host/a.cc", "#include <hdf5.h>"),
        ("tools/a.cc", '#include "connector/vol/x.h"'),
        ("test/a.cc", "#include <hdf5.h>"),
    ],
)
def test_allowed_includes_pass(check, source, line):
    assert check(source, line) == ""


@pytest.mark.parametrize(
    ("source", "line", "rule"),
    [
        ("base/a.cc", '#include "cache/x.h"', "base/ may not include cache/"),
        ("base/a.cc", '#include "../cache/x.h"', "base/ may not include cache/"),
        ("cache/a.h", "#  include <engine/read/x.h>", "cache/ may not include engine/"),
        ("engine/a.cc", '#include "freespace/x.h"', "engine/ may not include freespace/"),
        ("include/h5jet/a.h", '#include "base/x.h"', "include/ may not include base/"),
        ("tools/a.cc", '#include "test/x.h"', "tools/ may not include test/"),
        ("connector/host/a.cc", '#include "connector/vol/x.h"', "connector/host/ may not include connector/vol/"),
        ("engine/a.cc", "#include <hdf5.h>", "engine/ may not include an HDF5 header"),
        ("cache/a.cc", '#include "hdf5/serial/H5Ipublic.h"', "cache/ may not include an HDF5 header"),
    ],
)
def test_forbidden_includes_are_named_with_their_line(check, source, line, rule):
    (complaint,) = check(source, line).splitlines()
    assert complaint.startswith(f"{source}:2: ") and complaint.endswith(rule)


@pytest.mark.parametrize("source", ["other/a.cc", "connector/other/a.cc", "connector/a.cc"])
def test_a_new_folder_needs_a_rule(check, source):
    assert "has no rule" in check(source, "")
