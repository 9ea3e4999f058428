"""The main program of Host.call: unpickle a call, make it, and pickle its result."""

import pickle
import sys
from pathlib import Path

if __name__ == "__main__":
    job, answer = map(Path, sys.argv[1:])
    with job.open("rb") as stream:
        sys.path[:] = pickle.load(stream)
        function, arguments = pickle.load(stream)
    answer.write_bytes(pickle.dumps(function(*arguments), protocol=5))  # earlier ones lose an array's byte order
