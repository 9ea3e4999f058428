"""One budget for the process, whatever the program opens."""

import zlib

import h5py
import numpy as np
import pytest

from harness.datasets import make_file, read_file, sample, status_kib

pytestmark = pytest.mark.slow

MIB = 1 << 20


def sweep_open_datasets(path):
    checksum = 0
    with h5py.File(path, rdcc_nbytes=1) as f:
        datasets = list(f.values())
        for step in range(len(datasets[0])):
            for dataset in datasets:
                if step < len(dataset):
                    checksum = zlib.crc32(dataset[step, 1:3], checksum)
    return checksum, status_kib("VmHWM") * 1024


def test_ten_budgets_of_data_in_fifty_open_datasets(stock, jet, tmp_path):
    budget, total = 64 * MIB, 0
    with h5py.File(tmp_path / "input.h5", "w") as f:
        # Chunks of many sizes, so that freed memory cannot simply be used again.
        for number in range(50):
            chunk = np.full((1, 64 + 20 * number, 256), number, "i4")
            count = -(-budget * 10 // 50 // chunk.nbytes)
            dataset = f.create_dataset(
                f"{number:02}", (count, *chunk.shape[1:]), "i4", chunks=chunk.shape, compression=1
            )
            stored = zlib.compress(chunk.tobytes(), 1)
            for step in range(count):
                dataset.id.write_direct_chunk((step, 0, 0), stored)
            total += dataset.nbytes
    assert total >= 10 * budget
    expected, stock_peak = stock.call(sweep_open_datasets, tmp_path / "input.h5").value
    run = jet.call(sweep_open_datasets, tmp_path / "input.h5", options="budget=64MiB")
    checksum, peak = run.value
    assert checksum == expected
    run.assert_reads_served()
    assert run.stats["evictions"] > 0
    assert budget // 2 < run.stats["peak_bytes"] <= run.stats["budget_bytes"] == budget
    assert peak <= stock_peak + budget + 16 * MIB


@pytest.mark.sanitize
def test_a_chunk_larger_than_the_budget_goes_native(compare, tmp_path):
    path = make_file(tmp_path / "input.h5", sample((1024, 1024)), (1024, 1024))
    run = compare(read_file, path, 5, options="budget=2MiB")
    assert run.reasons == {"budget": 1}
    assert run.stats["peak_bytes"] <= 2 * MIB


@pytest.mark.sanitize
def test_a_read_larger_than_the_budget_is_served(compare, tmp_path):
    path = make_file(tmp_path / "input.h5", sample((2000, 1000)), (128, 128))
    run = compare(read_file, path, np.s_[1:, 1:], options="budget=1MiB,threads=4")
    run.assert_reads_served(1)
    assert run.stats["peak_bytes"] <= MIB


def read_rows_through_new_handles(path):
    with h5py.File(path, rdcc_nbytes=1, rdcc_nslots=1) as f:
        return [f["x"][row] for row in range(100)]


def test_a_chunk_is_decoded_once_however_often_its_dataset_is_opened(compare, tmp_path):
    path = make_file(tmp_path / "input.h5", sample((100, 64)), (50, 16))
    run = compare(read_rows_through_new_handles, path, options="read_ahead=off")
    run.assert_reads_served(100)
    assert run.stats["misses"] - run.stats["revalidations"] == 8
