"""Loads a data set as a careful Python user would, and prints how long that took.

Images are decoded by a process for each core. Words become codes. Features are checked, and get their means and deviations.
"""
import json
import multiprocessing
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image


def decode(path: Path) -> bytes:
    with Image.open(path) as image:
        image.draft(None, (128, 128))
        return (image if max(image.size) <= 128 else image.resize((64, 64), Image.Resampling.BILINEAR)).tobytes()


def load(path: Path) -> object:
    if path.is_dir():
        with multiprocessing.get_context("fork").Pool() as pool:
            return b"".join(pool.map(decode, sorted(path.glob("*/*"))))
    if path.stem == "attributes":
        frame = pd.read_csv(path, dtype="category")
        return np.stack([frame[name].cat.codes for name in frame], axis=1)
    rows = np.load(path, mmap_mode="r") if path.suffix == ".npy" else pd.read_csv(path, dtype=np.float32).to_numpy()
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    if not np.isfinite(mean).all():
        sys.exit(f"{path} has a value that is not finite")
    return rows, mean, deviation


if __name__ == "__main__":
    start = time.perf_counter()
    load(Path(sys.argv[1]))
    print(json.dumps({"step_ms": 1e3 * (time.perf_counter() - start)}))
