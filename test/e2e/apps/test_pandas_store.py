"""A frame that is stored again and again under one key."""

import os

import pandas


def store_often():
    names = pandas.Series([f"n{i}" for i in range(20_000)], dtype=object)
    frame = pandas.DataFrame({"v": range(20_000), "s": names})
    for _ in range(20):
        frame.to_hdf("a.h5", key="t")
    return os.path.getsize("a.h5")


def test_reclaiming_makes_the_file_no_larger(stock, jet):
    run = jet.call(store_often, options="reclaim=on")
    assert run.stats["reclaim"]["files"] == 20
    assert run.value <= 1.05 * stock.call(store_often).value
    assert pandas.read_hdf(jet.folder / "a.h5").equals(pandas.read_hdf(stock.folder / "a.h5"))
