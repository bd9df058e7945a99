"""Loading data until it is ready to train on. Sabir's time is all of `sabir check`, on files that the system has cached.

A peer's time leaves out starting Python and its imports, except in the small rows, which compare whole processes.
"""
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from measure import SABIR, Measure, Row, generated, peer, peer_process, repeated, run
from numpy.typing import NDArray
from PIL import Image

Maker = Callable[[Path, int], None]
random = np.random.default_rng(0)


def picture(size: tuple[int, int], channels: int) -> NDArray[Any]:
    """A smooth pattern under a little noise, which compresses about as a photograph does."""
    coarse = Image.fromarray(random.integers(256, size=(8, 8, channels), dtype=np.uint8).squeeze())
    smooth = np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))
    return np.asarray(smooth ^ random.integers(8, size=smooth.shape, dtype=np.uint8))


def write_images(folder: Path, count: int, size: tuple[int, int], channels: int) -> None:
    """Up to 100 different ones in ten classes. Neither side gains from the copies, which only save time here."""
    for i in range(count):
        path = folder / str(i % 10) / f"{i}{folder.suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if i < 100:
            Image.fromarray(picture(size, channels)).save(path)
        else:
            path.write_bytes(path.with_stem(str(i % 100)).read_bytes())


def write_words(path: Path, rows: int) -> None:
    pl.DataFrame(random.integers(20, size=(rows, 6))).select(("value_" + pl.all().cast(str)).name.keep()).write_csv(path)


def write_fractions(path: Path, rows: int, digits: int | None) -> None:
    pl.DataFrame(random.normal(size=(rows, 256))).write_csv(path, float_precision=digits)


def write_objects(path: Path, rows: int) -> None:
    pl.DataFrame(random.integers(20, size=(rows, 6))).write_csv(path, separator=" ", include_header=False)


def write_trials(path: Path, rows: int) -> None:
    trials = pl.DataFrame(random.integers(5, size=(rows, 31)), orient="row")
    trials.with_columns(pl.lit(".").alias(name) for name in trials.columns[5::6]).write_csv(
        path, separator=" ", include_header=False)


def write_floats(path: Path, rows: int) -> None:
    floats = random.random((rows, 1024), dtype=np.float32)
    if path.suffix == ".npz":
        np.savez(path, X=floats)
    else:
        np.save(path, floats)


def write_digits(path: Path, rows: int) -> None:
    """A fifth of the pixels is ink, as in MNIST."""
    pictures = np.stack([picture((28, 28), 1) for _ in range(100)])
    np.savez_compressed(path, X=np.resize(pictures * (pictures > 190), (rows, 28, 28)), y=np.arange(rows) % 10)


def sizes(title: str, file: str, make: Maker, kind: str, counts: tuple[int, ...]) -> list[Row]:
    """A small row, a large one and, if there is a third count, one of ten times that size without peers."""

    def row(count: int) -> Row:
        path = functools.partial(generated, f"{count}_{file}", lambda path: make(path, count))

        def check() -> tuple[str, str]:
            if kind == "images":
                return "images/folder", f"nodes.data={{use: envs/table, path: {path()}}}"
            return "images/folder" if kind == "folder" else "symbolic/discrimination", f"data={path()}"

        def time_peer(script: str, *arguments: str) -> Measure:
            return lambda: (peer_process if count == counts[0] else peer)(script, *arguments, path())()

        libraries = ["NumPy"] if ".np" in file else ["pandas", "Polars"]
        peers = ({"Pillow": time_peer("data_images.py")} if kind == "folder" else
                 {library: time_peer("data_tables.py", library, kind) for library in libraries})
        ours = repeated(lambda: run(SABIR, "check", *check())[1])
        if count == counts[0]:
            return Row(f"{title.format(count)}; whole processes", ours, peers)
        if count == counts[1]:
            return Row(title.format(count), ours, peers)
        return Row(title.format(count), ours, tenth=title.format(counts[1]))

    return [row(count) for count in counts]


ROWS: list[Row] = [
    *sizes("CSV of {:,} rows of 6 words: code, group by meaning, split", "words.csv", write_words, "words",
           (1000, 500_000, 5_000_000)),
    *sizes("CSV of {:,} rows of 256 fractions with 6 decimals: check, split, means and deviations", "fractions.csv",
           functools.partial(write_fractions, digits=6), "features", (100, 20_000, 200_000)),
    *sizes("CSV of {:,} rows of 256 fractions with all their digits: the same", "doubles.csv",
           functools.partial(write_fractions, digits=None), "features", (100, 20_000)),
    *sizes("EGG's text of {:,} objects: code, group by meaning, split", "objects.txt", write_objects, "integers", (1000, 500_000)),
    *sizes("EGG's text of {:,} trials of 5 candidates: code, count meanings and ties, split", "trials.txt", write_trials, "trials", (1000, 100_000)),
    *sizes(".npy of {:,} rows of 1,024 floats: check, split, means and deviations", "floats.npy", write_floats, "features",
           (100, 50_000, 500_000)),
    *sizes(".npz of {:,} rows of 1,024 floats: the same", "floats.npz", write_floats, "features", (100, 50_000)),
    *sizes("Compressed .npz of {:,} images of 28 x 28: unpack, split", "digits.npz", write_digits, "images", (500, 60_000)),
    *sizes("{:,} grey PNGs of 28 x 28: decode, label", "grey.png",
           functools.partial(write_images, size=(28, 28), channels=1), "folder", (200, 10_000, 100_000)),
    *sizes("{:,} colour PNGs of 320 x 240: decode, shrink to 64 x 64, label", "colour.png",
           functools.partial(write_images, size=(320, 240), channels=3), "folder", (50, 500)),
    *sizes("{:,} JPEGs of 640 x 480: decode, shrink to 64 x 64, label", "photos.jpg",
           functools.partial(write_images, size=(640, 480), channels=3), "folder", (50, 1000)),
]
