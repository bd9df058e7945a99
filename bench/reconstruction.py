"""The reconstruction game at the small and large settings of EGG's basic_games, against PyTorch, under both estimators."""
import argparse
import json
import statistics
import tempfile
from functools import partial
from pathlib import Path

from measure import ROOT, SABIR, compare, run, run_peer, time_peer, time_steps

PEER = "reconstruction_torch.py"
TIMED_STEPS = {"small": (3000, 200), "large": (30, 12)}  # Sabir's and the peer's
TRAINING_STEPS = {"small": 10000, "large": 600}


def compare_speed(size: str, estimator: str, threads: int, rounds: int, settings: list[str]) -> None:
    steps, peer_steps = TIMED_STEPS[size]
    peer = partial(time_peer, PEER, size, estimator, f"--steps={peer_steps}", f"--threads={threads}")
    compare(
        f"A step of the {size} reconstruction game with {estimator}, on {threads} threads",
        partial(time_steps, f"symbolic/egg_{size}.yaml", f"estimator={estimator}", *settings,
                steps=steps, window=steps // 10, threads=threads),
        {"PyTorch fp32": peer, "PyTorch bf16": partial(peer, "--bf16")},
        rounds,
    )


def our_accuracy(size: str, estimator: str, seed: int, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        recipe = ROOT / f"recipes/symbolic/egg_{size}.yaml"
        run([SABIR, "run", recipe, f"estimator={estimator}", f"seed={seed}", *flags, f"--out={folder}"])
        return float(json.loads((Path(folder) / "summary.json").read_text())["metrics"]["test/accuracy"])


def compare_accuracy(size: str, estimator: str, threads: int, rounds: int, settings: list[str]) -> None:
    flags = (f"--steps={TRAINING_STEPS[size]}", f"--threads={threads}")
    print(f"Held-out accuracy after {TRAINING_STEPS[size]} steps of the {size} game with {estimator}, for each seed")
    rows = {"Sabir": [our_accuracy(size, estimator, seed, *settings, *flags) for seed in range(rounds)]}
    for rate in (1e-2, 1e-3):  # EGG's default, and Adam's
        peer = (PEER, size, estimator, "--test", f"--rate={rate}", *flags)
        rows[f"PyTorch, rate {rate}"] = [run_peer(*peer, f"--seed={seed}")[0]["accuracy"] for seed in range(rounds)]
    for name, values in rows.items():
        print(f"  {name:<24}mean {statistics.mean(values):.4f}  ({', '.join(f'{value:.4f}' for value in values)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", nargs="+", choices=list(TIMED_STEPS), default=list(TIMED_STEPS))
    parser.add_argument("--estimator", nargs="+", choices=["reinforce", "gumbel"], default=["reinforce", "gumbel"])
    parser.add_argument("--accuracy", action="store_true", help="train both sides for the same steps, and compare their tests")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="for Sabir's recipe, such as precision=fp32")
    args = parser.parse_args()
    for size in args.size:
        for estimator in args.estimator:
            (compare_accuracy if args.accuracy else compare_speed)(size, estimator, args.threads, args.rounds, args.set)


if __name__ == "__main__":
    main()
