"""Makes a table ready to train on: data_tables.py LIBRARY KIND FILE [--once]

Attributes are coded as integers, the rows are grouped by meaning, and a fifth of the meanings is held out. Features are
checked, a fifth of the rows is held out, and the rest give their means and deviations. Fixed trials are coded, their meanings
and ties are counted, and a fifth of them is held out.
"""
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from timing import time_or_run

Array: TypeAlias = NDArray[Any]
random = np.random.default_rng(0)


def read_pandas(kind: str, path: str) -> Array:
    import pandas as pd

    if kind == "words":
        frame = pd.read_csv(path, dtype="category")
        return np.stack([frame[name].cat.codes for name in frame], axis=1)
    if kind == "features":
        return np.asarray(pd.read_csv(path, engine="pyarrow").to_numpy(np.float32))
    return np.asarray(pd.read_csv(path, sep=" ", header=None, engine="pyarrow").select_dtypes("number").to_numpy())


def read_polars(kind: str, path: str) -> Array:
    import polars as pl

    if kind == "words":
        frame = pl.read_csv(path, infer_schema=False)
        values = frame.select(pl.all().unique().sort().implode()).row(0, named=True)
        return frame.select(pl.col(name).cast(pl.Enum(own)).to_physical() for name, own in values.items()).to_numpy()
    if kind == "features":
        with open(path) as file:
            names = file.readline().strip().split(",")
        return pl.read_csv(path, schema=dict.fromkeys(names, pl.Float32)).to_numpy()
    return pl.read_csv(path, separator=" ", has_header=False).select(pl.col(pl.Int64)).to_numpy()


def read_numpy(_: str, path: str) -> Array:
    return np.asarray(np.load(path)["X"] if path.endswith(".npz") else np.load(path, mmap_mode="r"))


def held_out(count: int) -> Array:
    held = np.zeros(count, bool)
    held[random.choice(count, count // 5, replace=False, shuffle=False)] = True
    return held


def coded(integers: Array) -> Array:
    """Each column's values, numbered from 0."""
    return np.stack([(np.cumsum(np.bincount(column) > 0) - 1)[column] for column in integers.T]).T


def group(codes: Array) -> tuple[Array, Array, Array]:
    """A key for each row's meaning, the rows in order of these, and the meanings' numbers in that order."""
    keys = np.ravel_multi_index(tuple(codes.T), codes.max(axis=0) + 1)
    order = np.argsort(keys)
    return keys, order, np.cumsum(np.diff(keys[order], prepend=-1) != 0) - 1


def split_meanings(codes: Array) -> object:
    _, order, meanings = group(codes)
    held = held_out(meanings[-1] + 1)[meanings]
    return order[~held], meanings[~held], order[held], meanings[held]


def split_trials(rows: Array) -> object:
    keys, _, meanings = group(coded(rows[:, :-1].reshape(-1, 5)))
    keys = keys.reshape(len(rows), -1)
    targets = np.take_along_axis(keys, rows[:, -1:], axis=1)
    return meanings[-1] + 1, ((keys == targets).sum(axis=1) > 1).sum(), split_rows(rows)


def split_rows(rows: Array) -> tuple[Array, Array]:
    held = held_out(len(rows))
    return np.flatnonzero(~held), np.flatnonzero(held)


def split_features(rows: Array) -> object:
    if not np.isfinite(rows.sum(axis=0)).all():
        sys.exit("a feature is not finite")
    in_training = ~held_out(len(rows))
    weights = (in_training / in_training.sum()).astype(np.float32)
    mean = weights @ rows
    return in_training, mean, np.sqrt(np.einsum("i,ij,ij->j", weights, rows, rows) - mean**2)


READERS = {"pandas": read_pandas, "Polars": read_polars, "NumPy": read_numpy}
SPLITTERS: dict[str, Callable[[Array], object]] = {
    "words": split_meanings, "integers": lambda rows: split_meanings(coded(rows)), "trials": split_trials,
    "features": split_features, "images": split_rows,
}

if __name__ == "__main__":
    library, kind, path = sys.argv[1:4]
    time_or_run(lambda: SPLITTERS[kind](READERS[library](kind, path)))
