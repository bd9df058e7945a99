"""Times Sabir and its peers in turns, and prints a Markdown table for each family in bench/rows."""
import argparse
import contextlib
import functools
import importlib
import os
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from measure import BUILD, ROOT, Measure, Row, Timing, run

AVX2_ONLY = {
    "SABIR_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
FLAGS = set(Path("/proc/cpuinfo").read_text().split())
HEADER = "| Work | Threads | Sabir | Best peer | Ratio | Of peak | Memory |\n|---|--:|--:|---|--:|--:|--:|"


@contextlib.contextmanager
def held_to(threads: int, avx2: bool) -> Iterator[None]:
    """Limits the processes started inside. Sabir and the peers take a thread for each core that they may use."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:threads])
    try:
        with mock.patch.dict(os.environ, AVX2_ONLY if avx2 else {}):
            yield
    finally:
        os.sched_setaffinity(0, cores)


@functools.cache
def peak_gigaflops(threads: int, avx2: bool, bf16: bool) -> float:
    with held_to(threads, avx2):
        return float(run(BUILD / "bench" / ("bench_peak_avx2" if avx2 else "bench_peak"), "bf16" if bf16 else "fp32")[0])


def suits_this_processor(row: Row) -> bool:
    """Without the wider instructions, these rows would repeat others."""
    return (not row.avx2 or "avx512f" in FLAGS) and (not row.bf16 or "avx512_bf16" in FLAGS)


def serious_peers(row: Row) -> dict[str, Measure]:
    """Where bf16 is emulated, it is many times slower than fp32."""
    has_bf16 = "avx512_bf16" in FLAGS and not row.avx2
    return {name: time for name, time in row.peers.items() if has_bf16 or not name.endswith("bf16")}


def measure(row: Row, rounds: int) -> dict[str, Timing]:
    """Takes turns, so that a busy spell hits everyone, and keeps each one's median round."""
    everyone = {"Sabir": row.ours, **row.peers}
    with held_to(row.threads, row.avx2):
        results = [{name: time() for name, time in everyone.items()} for _ in range(rounds)]
    return {
        name: Timing(
            statistics.median(result[name].milliseconds for result in results),
            max(result[name].megabytes for result in results),
            results[0][name].gigaflop,
        )
        for name in everyone
    }


def figure(number: float, digits: int = 3) -> str:
    return f"{float(f'{number:.{digits}g}'):,g}"


def duration(milliseconds: float) -> str:
    scale, unit = (1e3, "µs") if milliseconds < 0.1 else (1, "ms") if milliseconds < 1000 else (1e-3, "s")
    return f"{figure(milliseconds * scale)} {unit}"


def line(row: Row, timings: dict[str, Timing], tenth: Timing | None, every_peer: bool) -> str:
    ours, peers = timings["Sabir"], sorted(row.peers, key=lambda name: timings[name].milliseconds)
    time, memory = duration(ours.milliseconds), f"{ours.megabytes:,.0f} MB"
    if tenth:
        time += f" (×{ours.milliseconds / tenth.milliseconds:.1f})"
        memory += f" (×{ours.megabytes / tenth.megabytes:.1f})"
    shown = "; ".join(f"{duration(timings[name].milliseconds)}, {name}" for name in (peers if every_peer else peers[:1]))
    ratio = timings[peers[0]].milliseconds / ours.milliseconds if peers else None
    work = next((timing.gigaflop for timing in timings.values() if timing.gigaflop), None)
    share = f"{1e3 * work / ours.milliseconds / peak_gigaflops(row.threads, row.avx2, row.bf16):.0%}" if work else ""
    times = "" if ratio is None else f"{ratio:.1f}x" if ratio < 20 else f"{figure(ratio)}x"
    return f"| {row.name} | {row.threads} | {time} | {shown} | {times} | {share} | {memory} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="regular expressions, sought in 'FAMILY: ROW on THREADS'")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--every-peer", action="store_true", help="not only the best")
    parser.add_argument("--alone", action="store_true", help="time Sabir without its peers")
    parser.add_argument("--list", action="store_true", help="name the rows, and time nothing")
    args = parser.parse_args()
    for family in sorted(path.stem for path in (ROOT / "bench/rows").glob("*.py")):
        rows: list[Row] = [
            row for row in importlib.import_module(f"rows.{family}").ROWS
            if suits_this_processor(row)
            and any(re.search(pattern, f"{family}: {row.name} on {row.threads}") for pattern in args.patterns)
        ]
        if args.list:
            print(*(f"{family}: {row.name} on {row.threads}\n" for row in rows), sep="", end="")
        elif rows:
            print(f"\n### {family.capitalize()}\n\n{HEADER}", flush=True)
            timed: dict[tuple[str | None, int], Timing] = {}
            for row in rows:
                row.peers = {} if args.alone else serious_peers(row)
                timings = measure(row, args.rounds)
                timed[row.name, row.threads] = timings["Sabir"]
                print(line(row, timings, timed.get((row.tenth, row.threads)), args.every_peer), flush=True)


if __name__ == "__main__":
    main()
