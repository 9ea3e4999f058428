"""The main program of Host.call: unpickle a call, make it, and pickle its result."""

import importlib
import inspect
import pickle
import sys
import types
from pathlib import Path


class Inert:
    """Any mark or fixture, with or without arguments."""

    def __getattr__(self, name):
        return self

    def __call__(self, *arguments, **settings):
        return arguments[0] if len(arguments) == 1 and inspect.isfunction(arguments[0]) else self


class LazyPytest(types.ModuleType):
    """What a test module needs to be imported. The real pytest takes longer to load than most calls do to run."""

    mark = fixture = param = Inert()
    importorskip = staticmethod(importlib.import_module)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules["pytest"] is self:
            del sys.modules["pytest"]
        return getattr(importlib.import_module("pytest"), name)


if __name__ == "__main__":
    sys.modules["pytest"] = LazyPytest("pytest")
    job, answer = map(Path, sys.argv[1:])
    with job.open("rb") as stream:
        sys.path[:] = pickle.load(stream)
        function, arguments = pickle.load(stream)
    answer.write_bytes(pickle.dumps(function(*arguments), protocol=5))  # earlier ones lose an array's byte order
