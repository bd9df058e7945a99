"""A whole training step of referential/paper.yaml (64 fresh noisy images, both agents, backward, Adam) against PyTorch."""
import argparse

from measure import compare, time_peer, time_steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    peer = ("referential_torch.py", "time", f"--threads={args.threads}")
    compare(
        f"A step of the referential game, on {args.threads} threads",
        lambda: time_steps("referential/paper.yaml", steps=310, window=10, threads=args.threads),
        {"PyTorch fp32": lambda: time_peer(*peer), "PyTorch bf16": lambda: time_peer(*peer, "--bf16")},
        args.rounds,
    )


if __name__ == "__main__":
    main()
