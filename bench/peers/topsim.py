"""TopSim of a corpus of fixed-length messages: topsim.py LIBRARY CORPUS DISTANCE EXPECTED. Reading the file is not timed."""
import json
import sys

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from timing import THREADS, time_or_run


def main() -> None:
    library, path, distance, expected = sys.argv[1:5]
    with open(path) as file:
        rows = [json.loads(line) for line in file]
    messages, meanings = (np.array([row[key] for row in rows]) for key in ("message", "meaning"))
    texts = ["".join(map(chr, row["message"])) for row in rows]

    def work() -> None:
        if library == "emlangkit":
            from emlangkit.metrics import compute_topographic_similarity

            topsim = compute_topographic_similarity(messages, meanings)[0]
        else:
            edits = cdist(texts, texts, scorer=Levenshtein.distance, dtype=np.uint8, workers=THREADS)
            topsim = spearmanr(squareform(edits, checks=False), pdist(meanings, distance)).statistic
        if abs(topsim - float(expected)) > 1e-6:
            sys.exit(f"{library} gives {topsim}, not {expected}")

    time_or_run(work)


if __name__ == "__main__":
    main()
