"""Trains EGG's reconstruction game in Sabir and in PyTorch for the same steps, and compares their held-out accuracy."""
import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from measure import ROOT, SABIR, run

STEPS = {"small": 10000, "large": 600}
PEER_RATES = 1e-2, 1e-3  # EGG's default, and Adam's


def ours(size: str, estimator: str, seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        run(SABIR, "run", f"symbolic/egg_{size}", f"estimator={estimator}", f"seed={seed}", f"--steps={STEPS[size]}", f"--out={folder}")
        return float(json.loads((Path(folder) / "summary.json").read_text())["metrics"]["test/accuracy"])


def theirs(size: str, estimator: str, seed: int, rate: float) -> float:
    output, _ = run(sys.executable, ROOT / "bench/peers/reconstruction_torch.py", size, estimator, f"--seed={seed}",
                    f"--rate={rate}", f"--steps={STEPS[size]}")
    return float(json.loads(output.splitlines()[-1])["accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=list(STEPS))
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for estimator in ("reinforce", "gumbel"):
        rows = {"Sabir": [ours(args.size, estimator, seed) for seed in range(args.seeds)]}
        for rate in PEER_RATES:
            rows[f"PyTorch, rate {rate}"] = [theirs(args.size, estimator, seed, rate) for seed in range(args.seeds)]
        for name, values in rows.items():
            print(f"{estimator:<11}{name:<22}mean {statistics.mean(values):.4f}  ({', '.join(f'{value:.4f}' for value in values)})")


if __name__ == "__main__":
    main()
