"""Times emlangkit's TopSim on a corpus of fixed-length messages. Its imports and the reading of the file are not timed."""
import json
import sys
import time

import numpy as np
from emlangkit.metrics import compute_topographic_similarity


def main() -> None:
    with open(sys.argv[1]) as file:
        rows = [json.loads(line) for line in file]
    messages, meanings = (np.array([row[key] for row in rows]) for key in ("message", "meaning"))
    start = time.perf_counter()
    topsim, _ = compute_topographic_similarity(messages, meanings)
    print(json.dumps({"milliseconds": 1e3 * (time.perf_counter() - start), "topsim": topsim}))


if __name__ == "__main__":
    main()
