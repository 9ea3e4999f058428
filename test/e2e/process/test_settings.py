"""Settings and statistics, from the outside."""

import json
import os
import shutil

import pytest

from harness import PLUGINS
from harness.datasets import make_file, outcome, read_file, sample

MIB = 1 << 20
COUNTERS = "hits misses inits flushes evictions budget_bytes peak_bytes reads_served reads_native writes_served"


@pytest.fixture
def path(tmp_path):
    return make_file(tmp_path / "input.h5", sample((20, 20)), (8, 8))


def test_each_source_overrides_the_one_before(jet, path, tmp_path):
    plugins = shutil.copytree(PLUGINS, tmp_path / "plugins")
    (plugins / "plugins.cfg").write_text("budget = 11M\n")
    (tmp_path / "mine.cfg").write_bytes(b"\xef\xbb\xbf# typed by hand\r\n\r\n  Budget = 0.5 GiB \r\n")
    beside = {"HDF5_PLUGIN_PATH": plugins}
    named = beside | {"H5JET_CONFIG": tmp_path / "mine.cfg"}
    for env, options, budget in [(beside, "", 11), (named, "", 512), (named, "BUDGET=13mib", 13)]:
        run = jet.call(read_file, path, env=env, options=options)
        assert (run.stats["budget_bytes"], run.stderr) == (budget * MIB, "")


def test_the_working_folder_is_never_a_source(jet, path):
    jet.folder.mkdir()
    (jet.folder / "plugins.cfg").write_text("budget = 11M\nnonsense\n")
    run = jet.call(read_file, path)
    assert run.stderr == ""
    assert 11 * MIB < run.stats["budget_bytes"] <= 1024 * MIB


def read_twice(path):
    return [outcome(read_file, path) for _ in range(2)]


def test_a_bad_setting_gets_one_warning_and_is_ignored(jet, path, tmp_path):
    config = tmp_path / "mine.cfg"
    config.write_text("budget = 12M\nbugdet = 1G\n")
    run = jet.call(read_twice, path, env={"H5JET_CONFIG": config}, options="budget=lots,w0=2")
    unknown, budget, w0 = run.stderr.splitlines()
    assert all(word in unknown for word in (f"{config}:2", "bugdet", "budget"))
    assert all(word in budget for word in ("H5JET_OPTIONS", "budget", "lots", "GiB"))
    assert all(word in w0 for word in ("H5JET_OPTIONS", "w0", "0", "1"))
    assert run.stats["budget_bytes"] == 12 * MIB
    run.assert_reads_served(2)


@pytest.mark.sanitize
@pytest.mark.parametrize("options", ["strict=on,budget=lots", "budget=lots,strict=on"])
def test_strict_makes_a_bad_setting_fail_the_first_open(jet, path, options):
    error = jet.call(outcome, read_file, path, options=options).value
    assert isinstance(error, str)
    assert all(word in error for word in ("budget", "lots"))


def test_strict_accepts_good_settings(jet, path):
    run = jet.call(read_file, path, options="strict=on,budget=256MiB,threads=2,w0=0.75")
    assert run.stderr == ""
    run.assert_reads_served(1)


def test_statistics_go_to_stderr_on_request_and_nowhere_otherwise(jet, path):
    stats = json.loads(jet.call(read_file, path, options="stats=stderr").stderr)
    assert all(type(stats[name]) is int for name in [*COUNTERS.split(), "writes_native"])
    assert (stats["reads_served"], stats["misses"], sum(stats["native_reasons"].values())) == (1, 9, 0)
    quiet = jet.call(read_file, path, env={"H5JET_OPTIONS": ""})
    assert (quiet.stdout, quiet.stderr, os.listdir(jet.folder)) == ("", "", [])


def exit_with_a_data_file_in_place_of_stderr(path):
    read_file(path)
    os.close(2)
    assert os.open(path, os.O_RDWR) == 2


def test_nothing_is_printed_into_a_file_that_took_the_place_of_stderr(jet, path):
    before = path.read_bytes()
    jet.call(exit_with_a_data_file_in_place_of_stderr, path, options="stats=stderr")
    assert path.read_bytes() == before


def count_threads(path):
    before = len(os.listdir("/proc/self/task"))
    read_file(path)
    return before, len(os.listdir("/proc/self/task"))


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_start_with_the_first_large_read_and_keep_to_their_number(jet, tmp_path, threads):
    path = make_file(tmp_path / "large.h5", sample((32, 256, 256)), (1, 256, 256))
    before, after = jet.call(count_threads, path, options=f"threads={threads}").value
    assert before == 1
    assert min(threads, 2) <= after <= threads  # a further one starts only when all are busy
