"""The comparison that the other tests rest on must be able to fail."""

import numpy as np
import pytest

from harness import assert_same


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (np.array([0.0]), np.array([-0.0])),
        (np.zeros(2, "<i4"), np.zeros(2, "<u4")),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (np.array([(1, 2)], "i1,i4"), np.array([(1, 3)], "i1,i4")),
        ({"a": [np.arange(3)]}, {"a": [np.arange(3), None]}),
        ("error", np.arange(3)),
    ],
)
def test_assert_same_sees_differences(actual, expected):
    with pytest.raises(AssertionError):
        assert_same(actual, expected)


def test_a_call_returns_its_value_and_a_failure_its_traceback(stock):
    assert stock.call(divmod, 7, 2).value == (3, 1)
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        stock.call(divmod, 7, 0)
