"""What the rows share: timing Sabir through its command line, and a peer as a process of its own."""
import csv
import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
SABIR = BUILD / "sabir"


@dataclass
class Timing:
    milliseconds: float
    megabytes: float  # the process's peak
    gigaflop: float | None = None  # of the work's dense products and convolutions, where a peer counted them


Measure = Callable[[], Timing]


@dataclass
class Row:
    """One piece of work. While it is timed, both sides are held to `threads` cores, and to AVX2 if it says so."""

    name: str  # the recipe or command, then what differs from it
    ours: Measure
    peers: Mapping[str, Measure] = field(default_factory=dict)
    threads: int = 2
    avx2: bool = False
    bf16: bool = False  # Sabir multiplies in bfloat16, so that is the peak to compare with
    tenth: str | None = None  # the name of an earlier row with a tenth of this one's work


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def scratch() -> Path:
    """A folder for generated inputs. It lasts for one table, or for good if BENCH_INPUTS names it."""
    return Path(os.environ.get("BENCH_INPUTS") or _scratch().name)


def generated(name: str, make: Callable[[Path], object]) -> Path:
    """An input in the scratch folder, which is made on its first use."""
    path = scratch() / name
    if not path.exists():
        make(path)
    return path


def later(make: Callable[[], Measure]) -> Measure:
    """Puts off making a row's inputs until it is timed."""
    return lambda: make()()


def run(*command: str | Path) -> tuple[str, Timing]:
    """A command's output, and what the whole process took."""
    start = time.perf_counter()
    # A child of this process would inherit its peak memory; a child of time(1) does not.
    done = subprocess.run(["time", "--format=\n%M", *command], capture_output=True, text=True)
    milliseconds = 1e3 * (time.perf_counter() - start)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout, Timing(milliseconds, int(done.stderr.splitlines()[-1]) * 1024 / 1e6)


def command(*arguments: str | Path) -> Measure:
    """The whole of one `sabir` process."""
    return lambda: run(SABIR, *arguments)[1]


def repeated(measure: Measure, seconds: float = 0.5) -> Measure:
    """For a short process: the median of those that fill `seconds`, at least three, after one to warm up."""

    def median() -> Timing:
        measure()
        timings: list[Timing] = []
        while len(timings) < 3 or sum(timing.milliseconds for timing in timings) < 1e3 * seconds:
            timings.append(measure())
        return sorted(timings, key=lambda timing: timing.milliseconds)[len(timings) // 2]

    return median


def training(recipe: str, *settings: str, steps: int, window: int, stage: str = "train") -> Measure:
    """A step of `sabir run`: the median over windows of steps, the first left out, as the peers leave out theirs."""

    def measure() -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            _, whole = run(
                SABIR, "run", recipe, f"stages.{stage}.evaluate=null", f"stages.{stage}.log_every={window}",
                f"stages.{stage}.steps={steps}", *settings, f"--out={folder}",
            )
            with open(Path(folder) / "metrics.csv") as file:
                rows = [row for row in csv.DictReader(file) if row["stage"] == stage]
        clock = sorted({int(row["step"]): float(row["seconds"]) for row in rows}.items())
        each = [(later - earlier) / (end - start) for (start, earlier), (end, later) in itertools.pairwise(clock)]
        return Timing(1e3 * statistics.median(each), whole.megabytes)

    return measure


def peer(script: str, *arguments: str | Path) -> Measure:
    """A script in bench/peers that times itself, without its imports, and ends with `timing.report`."""

    def measure() -> Timing:
        output, whole = run(sys.executable, ROOT / "bench/peers" / script, *arguments)
        result = json.loads(output.splitlines()[-1])
        return Timing(result["milliseconds"], whole.megabytes, result.get("gigaflop"))

    return measure


def peer_process(script: str, *arguments: str | Path) -> Measure:
    """The whole process of a script that ends with `timing.time_or_run`, imports included."""
    return repeated(lambda: run(sys.executable, ROOT / "bench/peers" / script, *arguments, "--once")[1], 0)


def torch_peers(script: str, *arguments: str | Path) -> dict[str, Measure]:
    return {"PyTorch fp32": peer(script, *arguments), "PyTorch bf16": peer(script, *arguments, "--bf16")}
