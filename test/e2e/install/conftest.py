import pytest

from harness.datasets import make_file, sample

pytest.register_assert_rewrite("shell")


@pytest.fixture
def data_file(tmp_path):
    return make_file(tmp_path / "data.h5", sample((32, 128, 128), "f4"), (8, 64, 64))
