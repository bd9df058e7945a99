"""What the benchmarks share: timing Sabir through its command line, and a peer in the same run."""
import csv
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SABIR = Path(os.environ.get("BUILD_DIR", ROOT / "build")) / "sabir"


@dataclass
class Timing:
    milliseconds: float
    megabytes: float  # the process's peak


def run(command: list[str | Path]) -> tuple[str, float]:
    """A command's output, and its peak memory in MB."""
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
    return output, usage.ru_maxrss * 1024 / 1e6


def time_steps(recipe: str, *settings: str, steps: int, window: int, threads: int) -> Timing:
    """A training step of `sabir run`: the median over windows of steps, the first left out, as the peers leave out theirs."""
    with tempfile.TemporaryDirectory() as folder:
        _, megabytes = run([
            SABIR, "run", ROOT / "recipes" / recipe, *settings, "stages.train.evaluate=null",
            f"stages.train.log_every={window}", f"--steps={steps}", f"--threads={threads}", f"--out={folder}",
        ])
        with open(Path(folder) / "metrics.csv") as file:
            clock = sorted({int(row["step"]): float(row["seconds"]) for row in csv.DictReader(file)}.items())
    each = [(later - earlier) / (end - start) for (start, earlier), (end, later) in itertools.pairwise(clock)]
    return Timing(1e3 * statistics.median(each), megabytes)


def run_peer(script: str, *arguments: str) -> tuple[dict[str, Any], float]:
    """The JSON object on a peer's last line, and its peak memory in MB."""
    output, megabytes = run([sys.executable, ROOT / "bench/peers" / script, *arguments])
    return json.loads(output.splitlines()[-1]), megabytes


def time_peer(script: str, *arguments: str) -> Timing:
    result, megabytes = run_peer(script, *arguments)
    return Timing(result["step_ms"], megabytes)


def compare(title: str, ours: Callable[[], Timing], peers: Mapping[str, Callable[[], Timing]], rounds: int) -> None:
    """Takes turns, so that a busy spell hits everyone, and prints each one's median round."""
    everyone = {"Sabir": ours, **peers}
    results = [{name: measure() for name, measure in everyone.items()} for _ in range(rounds)]
    times = {name: statistics.median(result[name].milliseconds for result in results) for name in everyone}
    print(title)
    for name, milliseconds in times.items():
        print(f"  {name:<24}{milliseconds:10.4g} ms{max(result[name].megabytes for result in results):8.0f} MB")
    best = min(peers, key=lambda name: times[name])
    print(f"  Sabir is {times[best] / times['Sabir']:.2f}x as fast as the best peer, {best}")
