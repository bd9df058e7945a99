"""What a sweep adds to each job, how soon `sabir check` answers, and a report over long runs against pandas."""
import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import ROOT, SABIR, Timing, compare, run

TINY = ROOT / "tests/fixtures/tiny.yaml"


def timed(*command: str | Path) -> Timing:
    start = time.perf_counter()
    _, megabytes = run(list(command))
    return Timing(1e3 * (time.perf_counter() - start), megabytes)


def time_jobs(folder: Path, jobs: int) -> None:
    """One job at a time, so that no core hides the cost. The sweep's time includes its checks and its report."""
    sweep = timed(SABIR, "sweep", TINY, f"seed=1..{jobs}", "--steps=1", "--threads=1", "--jobs=1", f"--out={folder}/all")
    loop = 'for seed in $(seq "$1"); do "$2" run "$3" seed=$seed --steps=1 --threads=1 --out "$4/$seed" || exit; done'
    alone = timed("sh", "-c", loop, "sh", str(jobs), SABIR, TINY, folder)
    print(f"{jobs} jobs of one step, one at a time")
    print(f"  sabir sweep            {sweep.milliseconds / jobs:6.2f} ms a job, in {sweep.megabytes:.0f} MB")
    print(f"  a loop of sabir run    {alone.milliseconds / jobs:6.2f} ms a job")


def time_checks() -> None:
    """Parts, and recipes that need a file or an earlier run, are refused and left out."""
    times = {
        recipe.relative_to(ROOT): statistics.median(timed(SABIR, "check", recipe).milliseconds for _ in range(5))
        for recipe in sorted((ROOT / "recipes").rglob("*.yaml"))
        if not subprocess.run([SABIR, "check", recipe], capture_output=True).returncode
    }
    print(f"sabir check, on {len(times)} recipes: the median is {statistics.median(times.values()):.1f} ms")
    for recipe in sorted(times, key=times.__getitem__)[-3:]:
        print(f"  {times[recipe]:6.1f} ms  {recipe}")


def write_runs(folder: Path, runs: int, points: int, variants: int, metrics: int) -> None:
    draw = random.Random(0)
    names = [f"test/measure{i}" for i in range(metrics)]
    steps = points // metrics
    tables = [
        "stage,step,seconds,name,value\n" + "".join(
            f"train,{10 * step},{step / 50:.3f},{name},{step / (step + pace) + draw.gauss(0, 0.05):.7g}\n"
            for step in range(steps) for name in names)
        for pace in (steps / 20, steps / 10, steps / 5, steps / 4, steps / 3, steps / 2, steps)
    ]
    for i in range(runs):
        (out := folder / f"run{i}").mkdir(parents=True)
        seed, variant = divmod(i, variants)
        (out / "metrics.csv").write_text(draw.choice(tables))
        (out / "recipe.yaml").write_text(f"seed: {seed}\nvars: {{width: {variant}}}\n")
        (out / "summary.json").write_text(json.dumps({
            "status": "done", "name": "bench", "seed": seed, "vars": {"width": variant},
            "metrics": {name: draw.random() for name in names},
        }))


def time_report(folder: Path, args: argparse.Namespace) -> None:
    write_runs(folder / "runs", args.runs, args.points, args.variants, args.metrics)
    compare(
        f"A report over {args.runs} runs of {args.points} points ({args.variants} variants, {args.metrics} metrics)",
        lambda: timed(SABIR, "report", folder / "runs", f"--out={folder}/page"),
        {"pandas and Matplotlib": lambda: timed(sys.executable, ROOT / "bench/peers/report_pandas.py", folder)},
        args.rounds,
    )
    print(f"  Sabir's page is {(folder / 'page/report.html').stat().st_size / 1e6:.2f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["jobs", "check", "report"])
    for name, default in {"jobs": 1000, "runs": 100, "points": 100000, "variants": 20, "metrics": 10, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.only in (None, "jobs"):
            time_jobs(Path(folder), args.jobs)
        if args.only in (None, "check"):
            time_checks()
        if args.only in (None, "report"):
            time_report(Path(folder), args)


if __name__ == "__main__":
    main()
