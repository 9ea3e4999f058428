"""h5jet profile."""

import json
import shlex
import signal
import subprocess
import sys
from html.parser import HTMLParser

import h5py
import numpy as np
import pytest
from shell import H5JET, PROGRAMS, run, user_variables

from harness import tool

ROW_BYTES = 1024 * 4


@pytest.fixture
def folder(tmp_path):
    """Has data.h5, whose /x is 4 MiB in 16 chunks of whole rows."""
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.create_dataset("x", data=np.ones((1024, 1024), "f4"), chunks=(64, 1024), compression="gzip")
    return tmp_path


def profile(folder, *arguments, options=()):
    """The report and the finished process, for Python with these arguments."""
    done = run(H5JET, "profile", "--json=p.json", *options, "--", sys.executable, *arguments, cwd=folder, timeout=120)
    return json.loads((folder / "p.json").read_text()), done


def advice_for(folder, code, *options, name="data.h5"):
    report, done = profile(folder, "-c", f"import h5py\nname = {name!r}\n{code}", options=options)
    assert all(piece["text"] in done.stderr for piece in report["advice"])
    return {piece["kind"]: piece for piece in report["advice"]}


def test_counts_cover_forked_spawned_and_killed_workers(folder):
    report, done = profile(folder, PROGRAMS / "known_reads.py", "data.h5")
    assert done.stdout.split() == ["0", "0", "-9"]
    assert report["processes"] == 4
    rows = {(row["file"], row["path"]): row for row in report["datasets"]}
    x, plain = rows.pop(("data.h5", "/x")), rows.pop(("out.h5", "/group/plain"))
    assert not rows
    assert (x["reads"], x["writes"], x["bytes_read"], x["native_reasons"]) == (26, 0, 26 * ROW_BYTES, {})
    assert x["hits"] + x["misses"] == 26 and 2 <= x["misses"] <= 4
    assert x["bytes_decoded"] == (x["misses"] - x["revalidations"]) * 64 * ROW_BYTES
    assert (plain["reads"], plain["writes"], plain["bytes_written"]) == (0, 3, 140)
    assert plain["native_reasons"] == {"not_chunked": 3}
    assert sum(phase["share"] for phase in report["time"].values()) == pytest.approx(1, abs=1e-4)
    assert not report["advice"]
    assert "Outside HDF5" in done.stderr and "3 not_chunked" in done.stderr


def test_datasets_beyond_the_table_share_a_row_and_reads_in_an_iteration_count(folder):
    with h5py.File(folder / "many.h5", "w") as file:
        for number in range(1010):
            file[str(number)] = [1, 2]
    report, _ = profile(folder, "-c", "import h5py; h5py.File('many.h5').visititems(lambda _, x: x[:].sort())")
    assert [row["reads"] for row in report["datasets"]] == [1] * 1000
    assert len({row["path"] for row in report["datasets"]}) == 1000
    assert report["other_datasets"]["reads"] == 10


def test_a_dataset_without_a_known_path_goes_by_its_address(folder):
    code = """import h5py
file = h5py.File("data.h5", "r+")
file["group/y"], file["deleted"] = [1, 2], [1, 2, 3]
for x in file[file["x"].ref], file[file["group"].ref]["y"], file.pop("deleted"):
    x[:], x[:]
    print(f"#{h5py.h5o.get_info(x.id).addr}")
"""
    report, done = profile(folder, "-c", code)
    assert {row["path"]: row["reads"] for row in report["datasets"] if row["reads"]} == dict.fromkeys(
        done.stdout.split(), 2
    )


def test_a_program_that_closes_its_streams_is_covered(folder):
    code = """import ctypes, os, h5py
libc = ctypes.CDLL(None)
libc.fclose(ctypes.c_void_p.in_dll(libc, "stderr"))
os.closerange(0, 1024)
with h5py.File("new.h5", "w") as new:
    x = h5py.File("data.h5")["x"]
    os.closerange(8, 1024)
    new["y"] = x[0] + x[1]
"""
    report, done = profile(folder, "-c", code)
    assert {row["path"]: (row["reads"], row["writes"]) for row in report["datasets"]} == {"/x": (2, 0), "/y": (0, 1)}
    assert "Outside HDF5" in done.stderr
    with h5py.File(folder / "new.h5") as file:
        assert list(file["y"]) == [2] * 1024


def test_advice_on_the_budget_ends_once_it_is_followed(folder):
    code = "x = h5py.File(name)['x']\nfor _ in range(8): x[:]"
    advice = advice_for(folder, code, "--budget=2MiB")
    assert list(advice) == ["budget"]
    assert not advice_for(folder, code, *shlex.split(advice["budget"]["command"])[2:4])
    assert not advice_for(folder, "h5py.File(name)['x'][:]", "--budget=2MiB")


def test_advice_on_a_chunk_too_large_for_the_budget_ends_once_it_is_followed(folder):
    with h5py.File(folder / "large.h5", "w") as file:
        file.create_dataset("x", data=np.ones((1024, 1024), "f4"), chunks=(1024, 1024), compression="gzip")
    code = "h5py.File(name)['x'][0]"
    advice = advice_for(folder, code, "--budget=2MiB", name="large.h5")
    assert list(advice) == ["budget"] and "/x in large.h5 are too large" in advice["budget"]["text"]
    assert not advice_for(folder, code, *shlex.split(advice["budget"]["command"])[2:4], name="large.h5")
    assert json.loads((folder / "p.json").read_text())["datasets"][0]["native_reasons"] == {}


def test_small_chunks_are_not_blamed_when_a_read_exceeds_the_budget(folder):
    with h5py.File(folder / "data.h5", "w") as file:
        file.create_dataset("x", data=["a"] * 50000, chunks=(64,), compression="gzip")
    report, _ = profile(folder, "-c", "import h5py; h5py.File('data.h5')['x'][:]", options=["--budget=64KiB"])
    assert report["datasets"][0]["native_reasons"] == {"budget": 1}
    assert not report["advice"]


def test_no_advice_to_slice_a_scalar(folder):
    assert not advice_for(folder, "x = h5py.File(name, 'w').create_dataset('x', data=1)\nfor _ in range(1000): x[()]")


def test_advice_on_chunks_ends_once_it_is_followed(folder):
    code = "x = h5py.File(name)['x']\nfor column in range(0, 1024, 64): x[:, column : column + 4]"
    command = shlex.split(advice_for(folder, code, "--budget=2MiB")["chunk_shape"]["command"])
    assert command[:3] == ["h5repack", "-l", "/x:CHUNK=1024x4"]
    run(tool(command[0]), *command[1:], cwd=folder)
    assert not advice_for(folder, code, "--budget=2MiB", name=command[-1])


@pytest.mark.parametrize(
    ("kind", "earns", "does_not"),
    [
        (
            "one_element_calls",
            "x = h5py.File(name)['x']\nfor i in range(1024): x[0, i]",
            "x = h5py.File(name)['x']\nfor i in range(1024): x[i]",
        ),
        (
            "reopened_file",
            "for i in range(30):\n  with h5py.File(name) as file: file['x'][i % 16 * 64 : i % 16 * 64 + 64]",
            "for i in range(30):\n  with h5py.File(name) as file: [file['x'][j] for j in range(64)]",
        ),
    ],
    ids=["one_element_calls", "reopened_file"],
)
def test_advice_on_calls(folder, kind, earns, does_not):
    assert list(advice_for(folder, earns)) == [kind]
    assert not advice_for(folder, does_not)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text(folder):
    name, path = "<img src=x onerror='a'>&amp;.h5", '/<script>"\x1b[2J\n</script>'
    with h5py.File(folder / name, "w") as file:
        file.create_dataset(path, data=np.ones(1000), chunks=(100,), compression="gzip")
    code = f"import h5py\nx = h5py.File({name!r})[{path!r}]\nfor i in range(1000): x[i]"
    report, done = profile(folder, "-c", code, options=["--html=p.html"])
    assert [(row["file"], row["path"]) for row in report["datasets"]] == [(name, path)]
    shown = path.replace("\x1b", "\\x1b").replace("\n", "\\x0a")
    assert "\x1b" not in done.stderr and done.stderr.count(shown) == 2  # in the table and the advice
    page = Page((folder / "p.html").read_text())
    assert {"svg", "figure"} <= page.tags and not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert page.text.count(shown) == 3 and name in page.text  # and under the map


def test_invalid_utf8_and_eight_bit_controls_stay_text(folder):
    path = b"/\xff\xc2\x9b2J\xc2\xb5"
    with h5py.File(folder / "data.h5", "w") as file:
        file[path] = [1]
    report, done = profile(folder, "-c", f"import h5py; h5py.File('data.h5')[{path!r}][:]", options=["--html=p.html"])
    assert report["datasets"][0]["path"].encode(errors="surrogateescape") == path
    shown = r"/\xff\xc2\x9b2Jµ"
    assert shown in done.stderr and shown in (folder / "p.html").read_text()


def test_keeps_the_status_and_streams_and_leaves_nothing(tmp_path):
    env = {"TMPDIR": tmp_path}
    done = run(H5JET, "profile", "--", "sh", "-c", "cat; exit 7", input="words", env=env, status=7)
    assert done.stdout == "words" and "No process called HDF5" in done.stderr
    run(H5JET, "profile", "--", "sh", "-c", "kill -9 $$", env=env, status=-signal.SIGKILL)
    assert "cannot run" in run(H5JET, "profile", "--", tmp_path / "missing", env=env, status=127).stderr
    assert not list(tmp_path.iterdir())


def test_passes_signals_on():
    command = [H5JET, "profile", "--", "sh", "-c", "trap 'exit 5' TERM; echo ready; while :; do sleep 0.05; done"]
    with subprocess.Popen(command, env=user_variables(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(timeout=60) == 5


def test_killing_the_command_ends_the_program(tmp_path):
    command = [H5JET, "profile", "--", "sh", "-c", "echo ready; exec sleep 30"]
    with subprocess.Popen(command, env=user_variables() | {"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.kill()
        process.communicate(timeout=20)  # until the program, too, has closed the pipe


@pytest.mark.parametrize("option", ["--json", "--html"])
def test_a_report_replaces_only_a_report(folder, option):
    data = (folder / "data.h5").read_bytes()
    done = run(H5JET, "profile", option, "data.h5", "echo", "ran", cwd=folder, status=1)
    assert "will not replace data.h5" in done.stderr and not done.stdout
    assert (folder / "data.h5").read_bytes() == data

    for _ in range(2):
        run(H5JET, "profile", option, "report", "--", "true", cwd=folder)
    assert (folder / "report").read_text().count("</html>" if option == "--html" else '"advice"') == 1


def test_a_refused_run_keeps_the_earlier_report(tmp_path):
    (tmp_path / "p.json").write_text("earlier")
    run(H5JET, "profile", "--json=p.json", "--html=no/p.html", "--", "true", cwd=tmp_path, status=1)
    assert (tmp_path / "p.json").read_text() == "earlier"
    assert "same file" in run(H5JET, "profile", "--json=p", "--html=./p", "--", "true", cwd=tmp_path, status=1).stderr


def test_bad_arguments_fail_before_the_run(tmp_path):
    assert "PROGRAM" in run(H5JET, "profile", status=2).stderr
    done = run(H5JET, "profile", "--html", tmp_path / "no" / "p.html", "--", "echo", "ran", status=1)
    assert "cannot write" in done.stderr and not done.stdout
