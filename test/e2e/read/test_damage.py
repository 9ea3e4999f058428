"""A damaged chunk gives the error that stock gives, and later reads still work."""

import os
import zlib

import h5py
import numpy as np
import pytest

from harness.datasets import create, creation_list, make_file, outcome, sample

pytestmark = pytest.mark.sanitize

DATA, CHUNKS = sample((64, 64)), (16, 32)


def flip(stored, index):
    damaged = bytearray(stored)
    damaged[index] ^= 0x55
    return bytes(damaged)


DAMAGE = {
    "header": lambda stored: flip(stored, 0),
    "body": lambda stored: flip(stored, len(stored) // 2),
    "checksum": lambda stored: flip(stored, -2),
    "cut in half": lambda stored: stored[: len(stored) // 2],
    "last byte cut": lambda stored: stored[:-1],
    "zeros": lambda stored: bytes(len(stored) - 1) + b"\1",
}


def write_damaged(path, pipelines, damage):
    with h5py.File(path, "w") as f:
        for pipeline in pipelines:
            for name, spoil in damage.items():
                dataset = create(f, f"{pipeline} {name}", DATA.shape, "i4", creation_list(CHUNKS, pipeline))
                dataset[...] = DATA
                dataset.id.write_direct_chunk((16, 32), spoil(dataset.id.read_direct_chunk((16, 32))[1]))
    return path


def read_around_the_damage(path):
    parts = {"all": ..., "row": 20, "before": np.s_[:16], "element": (20, 40), "beside": np.s_[:, :32]}
    with h5py.File(path) as f:
        return {name: {key: outcome(f[name].__getitem__, part) for key, part in parts.items()} for name in f}


@pytest.mark.slow
def test_corrupt_and_truncated_chunks(compare, tmp_path):
    pipelines = [["deflate"], ["shuffle", "deflate"], ["fletcher32"], ["fletcher32", "deflate"]]
    pipelines.append(["shuffle", "deflate", "fletcher32"])
    run = compare(read_around_the_damage, write_damaged(tmp_path / "input.h5", pipelines, DAMAGE))
    for results in run.value.values():
        assert all(results[key].startswith("OSError") for key in ("all", "row", "element"))
        np.testing.assert_array_equal(results["beside"], DATA[:, :32])
    assert run.reasons == {"bad_chunk": 3 * len(run.value)}
    assert run.stats["reads_served"] == 2 * len(run.value)


def test_oddities_that_stock_tolerates(compare, tmp_path):
    oddities = {
        "trailing bytes": lambda stored: stored + b"extra",
        "decodes to too much": lambda stored: zlib.compress(zlib.decompress(stored) + bytes(100)),
    }
    run = compare(read_around_the_damage, write_damaged(tmp_path / "input.h5", [["deflate"]], oddities))
    assert run.reasons.keys() <= {"bad_chunk"}
    assert run.stats["reads_served"] >= 4


def read_after_truncation(name):
    make_file(name, DATA, CHUNKS)
    with h5py.File(name) as f:
        x = f["x"]
        os.truncate(name, x.id.get_chunk_info_by_coord((48, 32)).byte_offset + 10)
        return outcome(x.__getitem__, ...), x[:16]


def test_a_file_cut_short_while_it_is_open(compare):
    run = compare(read_after_truncation, "cut.h5")
    assert run.value[0].startswith("OSError")
    assert (run.reasons, run.stats["reads_served"]) == ({"bad_chunk": 1}, 1)
