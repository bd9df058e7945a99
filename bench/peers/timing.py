"""How a peer times itself and tells bench/measure.py."""
import json
import os
import statistics
import sys
import time
from collections.abc import Callable

THREADS = len(os.sched_getaffinity(0))


def median_ms(work: Callable[[], object], seconds: float = 1) -> float:
    """The median of the calls that fill `seconds`, at least three, after a third of that time to warm up."""

    def repeat(budget: float, least: int) -> list[float]:
        times: list[float] = []
        while sum(times) < budget or len(times) < least:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return times

    work()  # may compile, or fill caches
    repeat(seconds / 3, 0)
    return 1e3 * statistics.median(repeat(seconds, 3))


def report(milliseconds: float, gigaflop: float | None = None) -> None:
    print(json.dumps({"milliseconds": milliseconds, "gigaflop": gigaflop}))


def time_or_run(work: Callable[[], object]) -> None:
    """With --once, only does the work, as the whole process is being timed."""
    if "--once" in sys.argv:
        work()
    else:
        report(median_ms(work, 0.5))


def report_torch(step: Callable[[], object], count: bool = True) -> None:
    """Times a PyTorch step and, with `count`, counts the operations in its products and convolutions."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    torch.set_flush_denormal(True)
    milliseconds = median_ms(step)
    if not count:
        return report(milliseconds)
    torch.backends.mkldnn.enabled = False  # its fused LSTM hides the products from the counter
    with FlopCounterMode(display=False) as counter:
        step()
    report(milliseconds, counter.get_total_flops() / 1e9)
