"""Each rank takes half of a dataset in several ways. Rank 0 prints what h5jet did for each way and rank."""

import json

import h5py
import numpy as np
from common import plane, stats
from mpi4py import MPI

world = MPI.COMM_WORLD
mine = slice(16 * world.rank, 16 * (world.rank + 1))
data = np.stack([plane(index) for index in range(16 * world.size)])
parallel = {"driver": "mpio", "comm": world}


def collective_write():
    with h5py.File("planes.h5", "w", **parallel) as f:
        dataset = f.create_dataset("x", data.shape, "i4", chunks=(4, 64, 128), compression="gzip")
        with dataset.collective:
            dataset[mine] = data[mine]


def collective_read():
    with h5py.File("planes.h5", **parallel) as f:
        dataset = f["x"]
        values = np.zeros_like(data[mine])
        with dataset.collective:
            dataset.read_direct(values, mine)  # plain indexing would ignore the transfer list
        assert np.array_equal(values, data[mine])


def read(**access):
    with h5py.File("planes.h5", **access) as f:
        assert np.array_equal(f["x"][mine], data[mine])
        # Ranks that do unequal work would hang if h5jet made any collective call.
        if world.rank == 0:
            assert all(np.array_equal(f["x"][index], data[index]) for index in range(len(data)))


def counted(step):
    before = stats()
    step()
    after = stats()
    return world.gather({name: after[name] - before[name] for name in after if name.endswith(("_served", "_native"))})


steps = {
    "collective_write": collective_write,
    "independent_read": lambda: read(**parallel),
    "collective_read": collective_read,
    "serial_read": read,
}
found = {name: counted(step) for name, step in steps.items()} | {"ranks": world.gather(stats())}
if world.rank == 0:
    print(json.dumps(found))
