"""PyTables reads the Blosc2 frames that h5jet writes for it, through its filter and straight from the file."""

import numpy as np
import tables

from harness import assert_same
from harness.datasets import sample

LIBRARIES = ["blosc2", "blosc2:lz4", "blosc2:lz4hc", "blosc2:zlib", "blosc2:zstd"]


def contents():
    noise = np.random.default_rng(0).integers(0, 256, (70, 90), "u1")
    arrays = {"cube": sample((30, 70, 90), "f4"), "line": sample(50_000, "i8"), "noise": noise, "zeros": 0 * noise}
    rows = {
        name: np.zeros(3000, [("id", "i8"), ("values", "f8", width)]) for name, width in (("rows", 3), ("wide", 40))
    }
    for records in rows.values():
        records["id"], records["values"] = np.arange(3000), sample(records["values"].shape, "f8")
    return arrays | rows


def write_with_pytables(path):
    with tables.open_file(path, "w") as f:
        for number, library in enumerate(LIBRARIES):
            filters = tables.Filters(1 + number, library, shuffle=number % 2 == 0, bitshuffle=number == 1)
            for name, data in contents().items():
                if data.dtype.names:
                    table = f.create_table("/", f"{name}{number}", data.dtype, filters=filters, chunkshape=700)
                    for part in np.split(data, 10):  # PyTables compresses a whole chunk by itself
                        table.append(part)
                else:
                    chunks = tuple(2 * length // 3 for length in data.shape)
                    f.create_carray("/", f"{name}{number}", obj=data, filters=filters, chunkshape=chunks)
        check_nodes(f)
    return path.stat().st_size


def check_nodes(f):
    for name, data in contents().items():
        for number in range(len(LIBRARIES)):
            for part in (np.s_[:], np.s_[11:29], np.s_[::3]):  # only a step makes PyTables use the filter
                assert_same(f.get_node(f"/{name}{number}")[part], data[part], name)


def check_with_pytables(path):
    with tables.open_file(path) as f:
        check_nodes(f)


def test_pytables_reads_what_h5jet_wrote(stock, jet, tmp_path):
    run = jet.call(write_with_pytables, tmp_path / "jet.h5")
    assert run.stats["writes_served"] >= len(LIBRARIES) * len(contents())
    assert not run.reasons.keys() & {"filter", "filter_missing"}
    stock.call(check_with_pytables, tmp_path / "jet.h5")
    assert run.value <= 1.02 * stock.call(write_with_pytables, tmp_path / "stock.h5").value
