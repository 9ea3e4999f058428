"""A Python file object, as fsspec gives for remote data. Only the program's own reads may reach it."""

import pytest

REMOTE = """
class Remote(io.BytesIO):
    requests, trap, trouble = 0, None, None
    def readinto(self, buffer):
        self.requests += 1
        if self.trap is not None and self.tell() <= self.trap < self.tell() + len(buffer):
            self.trap = None
            self.trouble()
        return super().readinto(buffer)
def unreachable(): raise ConnectionError
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
remote = Remote()
with h5py.File(remote, "w") as f:
    d = f.create_dataset("x", data=noise(1000, 100), chunks=(1, 100), compression=1)
    row_5 = d.id.get_chunk_info(5).byte_offset
f = h5py.File(remote); d = f["x"]; d[-1]
def read_rows(count, trouble):
    remote.trap, remote.trouble = row_5, trouble
    try: print(len([d[i] for i in range(count)]))
    except BaseException as error: print(type(error).__name__)
    f.close()
"""


def test_a_row_that_is_not_read_cannot_fail(same):
    run = same(REMOTE + "read_rows(3, unreachable)", options="threads=2")
    assert run.stdout == "3\n"
    run.assert_reads_served(4)


@pytest.mark.parametrize(
    ("trouble", "error"),
    [("unreachable", "ConnectionError"), ("lambda: signal.raise_signal(signal.SIGINT)", "KeyboardInterrupt")],
)
def test_an_exception_reaches_the_read_that_caused_it(same, trouble, error):
    run = same(REMOTE + f"read_rows(10, {trouble})", options="threads=2")
    assert (run.stdout, run.stats["reads_served"]) == (f"{error}\n", 6)


def test_two_rows_take_as_many_requests_as_on_stock(same):
    same(
        REMOTE + "remote.requests = 0; d[0]; d[1]; print(remote.requests); f.close()", options="threads=2"
    ).assert_reads_served(3)
