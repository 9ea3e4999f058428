"""Sums a file with xarray on two workers, and prints the statistics of the client and of each worker."""

import json

import numpy as np
import xarray
from common import plane, stats
from distributed import Client, LocalCluster

if __name__ == "__main__":
    data = np.stack([plane(index) for index in range(64)])
    encoding = {"x": {"zlib": True, "chunksizes": (4, 64, 128)}}
    xarray.Dataset({"x": (("t", "y", "z"), data)}).to_netcdf("planes.nc", encoding=encoding)
    # With no dashboard the scheduler still serves HTTP, by default on every interface.
    local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=local
    )
    with cluster, Client(cluster) as client, xarray.open_dataset("planes.nc", chunks={"t": 4}) as dataset:
        for worker in client.scheduler_info()["workers"]:
            assert np.array_equal(dataset.x.sum("t").compute(workers=[worker]), data.sum(0))
        assert np.array_equal(dataset.x.max("t"), data.max(0))
        print(json.dumps({"parent": stats(), "workers": list(client.run(stats).values())}))
