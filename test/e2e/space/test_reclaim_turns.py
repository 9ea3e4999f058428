"""Stock HDF5 and h5jet take random turns at changing files, and stock compares every value with a model."""

import os
import shutil
from collections import Counter

import h5py
import numpy as np
import pytest
from ledger_tools import ON, counts, overwrite, read_ledger, soil_holes, total

from harness import assert_same

pytestmark = pytest.mark.slow

TURNS = int(os.environ.get("H5JET_TURNS", "30"))
ALIGNMENTS = [(1, 1), (1, 1), (1, 24), (3000, 4096), (2048, 512)]
CLASSES = ["small punched plain"] * 3 + ["plain", "punched small", "small plain"]
KINDS = [(user_block, libver) for user_block in (0, 512, 8192) for libver in ("earliest", "latest")]


def numbers(rng, size):
    return rng.integers(1, 1 << rng.integers(2, 31), size, "i4")


def edit(f, model, rng):
    """One change to the file and to its model, in which a key with @ is an attribute."""
    name = f"g{rng.integers(3)}/{rng.integers(7)}"
    size = int(2 ** rng.uniform(1, 15))
    if name not in model:
        kind = rng.choice(["contiguous", "chunked", "text"], p=[0.5, 0.35, 0.15])
        if kind == "text":
            model[name] = np.array([b"x" * n for n in rng.integers(3000, size=8)], object)
            f.create_dataset(name, data=model[name], dtype=h5py.string_dtype())
        else:
            model[name] = numbers(rng, size)
            chunked = {"chunks": (size // 5 + 1,), "maxshape": (None,), "compression": "gzip"}
            f.create_dataset(name, data=model[name], **chunked if kind == "chunked" else {})
    elif rng.random() < 0.5:
        del f[name]
        for key in [key for key in model if key.partition("@")[0] == name]:
            del model[key]
    elif f[name].chunks:
        f[name].resize((size,))
        f[name][...] = model[name] = numbers(rng, size)
    else:
        attribute = str(rng.integers(12))
        f[name].attrs[attribute] = model[f"{name}@{attribute}"] = numbers(rng, size % 2000 + 1)


def take_turn(models, seed):
    rng = np.random.default_rng(seed)
    for (path, libver), model in models.items():
        for _ in range(rng.integers(1, 4)):
            threshold, interval = ALIGNMENTS[rng.integers(len(ALIGNMENTS))]
            with h5py.File(path, "r+", libver=libver, alignment_threshold=threshold, alignment_interval=interval) as f:
                if rng.random() < 0.3 and "sparse" not in model:  # first, before HDF5 has soiled holes of its own
                    model["sparse"] = np.zeros(rng.integers(20_000, 30_000), "i4")
                    sparse = f.create_dataset("sparse", model["sparse"].shape, "i4")
                    sparse[5] = model["sparse"][5] = 1
                    assert sparse.id.get_offset() % interval == 0
                    del sparse
                elif rng.random() < 0.3 and "sparse" in model:
                    del f["sparse"], model["sparse"]
                for _ in range(rng.integers(8)):
                    edit(f, model, rng)
                    if rng.random() < 0.1:
                        f.flush()
    return models


def read_all(path):
    found = {}

    def visit(name, node):
        if isinstance(node, h5py.Dataset):
            found[name] = node[...]
            found.update({f"{name}@{key}": value for key, value in node.attrs.items()})

    with h5py.File(path) as f:
        f.visititems(visit)
    return found


def create(path, user_block, libver):
    h5py.File(path, "w", userblock_size=user_block, libver=libver).close()
    overwrite(path, 0, b"u" * user_block)


def meddle(path, rng, damaged):
    """What may happen to a file between turns."""
    action = rng.choice(["nothing", "copy", "copy with hint", "cut front", "cut back"], p=[0.6, 0.12, 0.12, 0.08, 0.08])
    if action.startswith("copy"):
        (shutil.copyfile if action == "copy" else shutil.copy2)(path, path.with_suffix(".copy"))
        path.with_suffix(".copy").replace(path)
    elif action.startswith("cut") and (ledger := read_ledger(path, damaged)):
        damaged.add(ledger.nonce)
        size = rng.integers(1, ledger.end - ledger.offset - 8)
        overwrite(path, ledger.offset if action == "cut front" else ledger.end - size, bytes(size))


@pytest.mark.sanitize
def test_turns(jet, tmp_path):
    rng = np.random.default_rng(int(os.environ.get("H5JET_SEED", "0")))
    files = {(tmp_path / f"{number}.h5", libver): block for number, (block, libver) in enumerate(KINDS)}
    for (path, libver), user_block in files.items():
        create(path, user_block, libver)
    models = {key: {} for key in files}
    seen, damaged = Counter(), set()
    for turn in range(TURNS):
        seed = rng.integers(1 << 62)
        if rng.random() < 0.4:
            models = take_turn(models, seed)
        else:
            run = jet.call(take_turn, models, seed, options=f"{ON},section_classes={rng.choice(CLASSES)}")
            models = run.value
            seen.update(counts(run) | {name: total(run, name) for name in ("reused_bytes", "trimmed_bytes", "faults")})
        for (path, libver), user_block in files.items():
            if rng.random() < 0.5:
                soil_holes(path, damaged)
            assert_same(read_all(path), models[path, libver], f"turn {turn}, {path.name}")
            assert path.read_bytes()[:user_block] == b"u" * user_block
            meddle(path, rng, damaged)
            if rng.random() < 0.02:
                create(path, user_block, libver)
                models[path, libver] = {}
    assert seen["ledgers_valid"] > 2 * TURNS and seen["ledgers_damaged"] > 0 and seen["ledgers_absent"] > 0
    assert seen["reused_bytes"] > 30_000 * TURNS and seen["trimmed_bytes"] > 0
    assert seen["stopped_overlap"] == seen["stopped_error"] == seen["faults"] == 0
