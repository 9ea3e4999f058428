"""Equality as a drop-in must have it: same type, shape and bits, NaNs included."""

import numpy as np


def assert_same(actual, expected, where="result"):
    """Compare nested lists, tuples, dicts and arrays, and name the first place that differs."""
    assert type(actual) is type(expected), f"{where}: {actual!r} is not {expected!r}"
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), where
        for key in expected:
            assert_same(actual[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, list | tuple):
        assert len(actual) == len(expected), where
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(expected, np.ndarray | np.generic):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
        if expected.dtype.names:  # by field, since pickling does not keep the padding
            for name in expected.dtype.names:
                assert_same(np.asarray(actual[name]), np.asarray(expected[name]), f"{where}.{name}")
        elif expected.dtype.hasobject:
            assert_same(actual.tolist(), expected.tolist(), where)
        elif actual.tobytes() != expected.tobytes():
            np.testing.assert_array_equal(actual, expected, where)
            raise AssertionError(f"{where}: equal values with different bits")
    else:
        assert actual == expected, where
