"""Exact TopSim against emlangkit. Sabir's time is that of the whole `sabir analyze` process, reading the file included."""
import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import SABIR, Timing, compare, run, run_peer


def write_corpus(path: Path, rows: int) -> Path:
    """Five attributes of ten values, spelled in eight symbols with a third of them wrong, so few rows repeat."""
    draw = random.Random(rows)
    with open(path, "w") as file:
        for _ in range(rows):
            meaning = [draw.randrange(10) for _ in range(5)]
            message = [draw.randrange(10) if draw.random() < 1 / 3 else meaning[i % 5] for i in range(8)]
            print(json.dumps({"meaning": meaning, "message": message}), file=file)
    return path


def analyze(corpus: Path, *settings: str) -> tuple[Timing, float]:
    start = time.perf_counter()
    output, megabytes = run([SABIR, "analyze", corpus, "--json", *settings])
    return Timing(1e3 * (time.perf_counter() - start), megabytes), json.loads(output)["topsim"]


def compare_with_peer(corpus: Path, threads: str, rounds: int) -> None:
    def ours() -> Timing:
        timings = [analyze(corpus, "metrics=[topsim]", threads)[0] for _ in range(9)]
        return Timing(statistics.median(timing.milliseconds for timing in timings), timings[0].megabytes)

    def theirs() -> Timing:
        result, megabytes = run_peer("topsim_emlangkit.py", str(corpus))
        if abs(result["topsim"] - analyze(corpus)[1]) > 1e-9:
            sys.exit("the two disagree")
        return Timing(result["milliseconds"], megabytes)

    compare("TopSim of 2,000 messages", ours, {"emlangkit": theirs}, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    threads = f"--threads={args.threads}"
    with tempfile.TemporaryDirectory() as folder:
        compare_with_peer(write_corpus(Path(folder) / "small.jsonl", 2000), threads, args.rounds)
        large = write_corpus(Path(folder) / "large.jsonl", 50000)
        print("Sabir alone, on 50,000 messages")
        for title, setting in {
            "TopSim": "metrics=[topsim]",
            "all metrics": "meaning_distance=hamming",
            "all, with euclidean": "meaning_distance=euclidean",
        }.items():
            timing, _ = analyze(large, setting, threads)
            print(f"  {title:<24}{timing.milliseconds:10.4g} ms{timing.megabytes:8.0f} MB")


if __name__ == "__main__":
    main()
