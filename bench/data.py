"""Loading data until it is ready to train on: all of `sabir check`, against a peer's loading alone, without its imports."""
import argparse
import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import ROOT, SABIR, Timing, compare, run, time_peer
from PIL import Image

random = np.random.default_rng(0)


def make_images(folder: Path, count: int, size: tuple[int, int], channels: int, suffix: str) -> None:
    """Smooth patterns under a little noise, which compress about as photographs do."""
    for i in range(count):
        coarse = Image.fromarray(random.integers(256, size=(8, 8, channels), dtype=np.uint8).squeeze())
        smooth = np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))
        (folder / str(i % 10)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(smooth ^ random.integers(8, size=smooth.shape, dtype=np.uint8)).save(folder / f"{i % 10}/{i}{suffix}")


def make_attributes(path: Path) -> None:
    rows = np.char.add("value_", random.integers(20, size=(500_000, 6)).astype(str))
    np.savetxt(path, rows, "%s", ",", header="a,b,c,d,e,f", comments="")


def make_features(path: Path) -> None:
    np.savetxt(path, random.normal(size=(20_000, 256)), "%.6f", ",", header=",".join(f"f{i}" for i in range(256)), comments="")


def make_array(path: Path) -> None:
    np.save(path, random.standard_normal((50_000, 1024), dtype=np.float32))


CASES: dict[str, tuple[str, Callable[[Path], None]]] = {
    "small": ("100,000 grey PNGs of 28 x 28", lambda path: make_images(path, 100_000, (28, 28), 1, ".png")),
    "photos": ("1,000 JPEGs of 640 x 480, to 64 x 64", lambda path: make_images(path, 1000, (640, 480), 3, ".jpg")),
    "attributes.csv": ("A CSV of 500,000 rows of 6 words", make_attributes),
    "features.csv": ("A CSV of 20,000 rows of 256 fractions", make_features),
    "features.npy": ("A .npy of 50,000 rows of 1,024 floats", make_array),
}


def time_check(path: Path) -> Timing:
    recipe = "images/folder.yaml" if path.is_dir() else "symbolic/discrimination.yaml"
    start = time.perf_counter()
    _, megabytes = run([SABIR, "check", ROOT / "recipes" / recipe, f"data={path}"])
    return Timing(1e3 * (time.perf_counter() - start), megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--folder", type=Path, help="keep the generated files here, and use those that it has")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.cases:
            title, make = CASES[name]
            path = (args.folder or Path(scratch)) / name
            if not path.exists():
                make(path)
            peer = "Pillow" if path.is_dir() else "pandas" if path.suffix == ".csv" else "NumPy"
            peers = {peer: functools.partial(time_peer, "data_python.py", str(path))}
            compare(title, functools.partial(time_check, path), peers, args.rounds)


if __name__ == "__main__":
    main()
