"""Makes a folder of images ready to train on, with a process for each core: data_images.py FOLDER [--once]

A large JPEG is decoded at the same reduced scale as in Sabir.
"""
import multiprocessing
import sys
from pathlib import Path

from PIL import Image
from timing import THREADS, time_or_run


def decode(path: str) -> bytes:
    with Image.open(path) as image:
        image.draft(None, (128, 128))
        return (image if max(image.size) <= 128 else image.resize((64, 64), Image.Resampling.BILINEAR)).tobytes()


def load(folder: Path) -> object:
    paths = sorted(map(str, folder.glob("*/*")))
    with multiprocessing.get_context("fork").Pool(THREADS) as pool:
        return b"".join(pool.map(decode, paths)), [path.rsplit("/", 2)[1] for path in paths]


if __name__ == "__main__":
    time_or_run(lambda: load(Path(sys.argv[1])))
