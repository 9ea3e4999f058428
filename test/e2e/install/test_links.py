"""h5jet inspect and try on links, on virtual datasets' sources and on several files."""

import h5py
import pytest
from shell import H5JET, report, run

from harness.datasets import make_file, sample


def inspect(path):
    found = report(H5JET, "inspect", "--json", path)
    return {row["path"]: row for row in found["datasets"]}, {row["path"]: row for row in found["broken_links"]}


def make_frames(path):
    return make_file(path, sample((4, 8)), (2, 8))


def test_links_are_followed_once(tmp_path):
    for name in ("a.h5", "b.h5"):
        make_frames(tmp_path / name)
    with h5py.File(tmp_path / "b.h5", "r+") as f:
        f["back"], f["self"] = h5py.ExternalLink("master.h5", "/"), h5py.ExternalLink("b.h5", "/")
        f["lost"] = h5py.SoftLink("/absent")
    with h5py.File(tmp_path / "master.h5", "w") as f:
        f["entry/data_1"] = f["entry/data_2"] = h5py.ExternalLink("a.h5", "x")
        f["group"] = h5py.ExternalLink("b.h5", "/")
        f["gone"] = h5py.ExternalLink("no\x1bwhere.h5", "x")
        f["circle"] = h5py.ExternalLink("master.h5", "circle")
    datasets, broken = inspect(tmp_path / "master.h5")
    assert {path: row["served"] for path, row in datasets.items()} == {"/entry/data_1": True, "/group/x": True}
    assert sorted(broken) == ["/circle", "/gone", "/group/lost"]
    assert broken["/gone"]["target"] == "no\x1bwhere.h5:x" and broken["/gone"]["error"]
    text = run(H5JET, "inspect", tmp_path / "master.h5").stdout
    assert text.count("leads nowhere") == 3 and "serves 2 of 2" in text and "\x1b" not in text
    trial = report(H5JET, "try", "--json", tmp_path / "master.h5")
    assert trial["dataset"] == "/entry/data_1" and all(load["reads_served"] for load in trial["workloads"])


def test_a_dataset_that_does_not_open_is_marked(tmp_path):
    path = make_frames(tmp_path / "damaged.h5")
    with h5py.File(path, "r+") as f:
        f.create_dataset("bad", (3,), "i1", chunks=(3,), maxshape=(None,))
    # A layout message of version 3, for chunks of one dimension; its unknown version makes the open fail.
    whole, layout = path.read_bytes(), b"\x03\x02\x02" + b"\xff" * 8
    assert whole.count(layout) == 1
    path.write_bytes(whole.replace(layout, b"\x09" + layout[1:]))
    datasets, _ = inspect(path)
    assert datasets["/x"]["served"] and datasets["/x"]["readable"]
    assert not datasets["/bad"]["served"] and not datasets["/bad"]["readable"]
    assert "no, unreadable: cannot open" in datasets["/bad"]["verdict"]


def test_sources_decide_for_a_virtual_dataset(tmp_path):
    make_frames(tmp_path / "good.h5")
    with h5py.File(tmp_path / "odd.h5", "w") as f:
        f.create_dataset("x", (4, 8), "i4", compression=399, allow_unknown_filter=True)
    with h5py.File(tmp_path / "virtual.h5", "w") as f:
        for name in ("good", "odd", "absent"):
            layout = h5py.VirtualLayout((2, 4, 8), "i4")
            layout[0], layout[1] = (h5py.VirtualSource(f"{file}.h5", "x", (4, 8)) for file in ("good", name))
            f.create_virtual_dataset(name, layout)
    datasets, _ = inspect(tmp_path / "virtual.h5")
    facts = {path: (row["reason"], row["readable"], row["missing_sources"]) for path, row in datasets.items()}
    assert facts == {"/good": (None, True, 0), "/odd": ("filter_missing", False, 0), "/absent": (None, True, 1)}
    assert "odd.h5:x" in datasets["/odd"]["verdict"]


@pytest.mark.parametrize("command", ["inspect", "try"])
def test_several_files(command, tmp_path):
    files = [make_frames(tmp_path / "a.h5"), tmp_path / "absent.h5", make_frames(tmp_path / "b.h5")]
    first, absent, last = report(H5JET, command, "--json", *files, status=1)["files"]
    assert [entry["file"] for entry in (first, absent, last)] == list(map(str, files))
    assert "No such file" in absent["error"]
    assert first.keys() == last.keys() == report(H5JET, command, "--json", files[0]).keys()
    text = run(H5JET, command, files[0], files[2]).stdout
    assert f"{files[0]}:\n" in text and f"{files[2]}:\n" in text


def test_try_tells_a_dataset_from_a_file(tmp_path):
    for name in ("a.h5", "b.h5", "x"):
        make_frames(tmp_path / name)
    assert report(H5JET, "try", "--json", "a.h5", "x", cwd=tmp_path)["dataset"] == "x"
    trials = report(H5JET, "try", "--json", "a.h5", "b.h5", "x", cwd=tmp_path)["files"]
    assert [(trial["file"], trial["dataset"]) for trial in trials] == [("a.h5", "x"), ("b.h5", "x")]
    assert run(H5JET, "space", "a.h5", "b.h5", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("command", ["inspect", "try"])
def test_the_name_of_a_lone_bad_file_stays_text(command, tmp_path):
    (tmp_path / "a\x1b[2J.h5").touch()
    assert run(H5JET, command, "a\x1b[2J.h5", cwd=tmp_path, status=1).stderr == "h5jet: a\\x1b[2J.h5 is empty\n"
