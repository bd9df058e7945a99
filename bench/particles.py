"""A whole update of particles/paper.yaml (1x1x3, 6 ticks, backward, Adam) against JAX and PyTorch, large and small."""
import argparse

from measure import compare, time_peer, time_steps

# The peers have no contacts and no penalties on words.
SAME_WORK = (
    "nodes.world.stiffness=0",
    "stages.train.learners.all={minimise: {words.utterances: null}, maximise: null}",
)


def compare_size(worlds: int, units: int, dropout: float, window: int, args: argparse.Namespace) -> None:
    ours = (f"nodes.world.batch={worlds}", f"nodes.policy={{hidden: {units}, dropout: {dropout}}}", *SAME_WORK)
    theirs = (f"--batch={worlds}", f"--hidden={units}", f"--dropout={dropout}")
    peers = {
        "JAX fp32": lambda: time_peer("particles_jax.py", *theirs),
        "PyTorch fp32": lambda: time_peer("particles_torch.py", "time", f"--threads={args.threads}", *theirs),
    }
    compare(
        f"An update of the particle world: {worlds} worlds, {units} units, dropout {dropout}",
        lambda: time_steps("particles/paper.yaml", *ours, steps=13 * window, window=window, threads=args.threads),
        peers,
        args.rounds,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2, help="JAX takes every core, so give it no more (taskset)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", choices=["large", "small"], help="only this one")
    args = parser.parse_args()
    if args.size != "small":
        compare_size(1024, 256, 0.1, 1, args)
    if args.size != "large":
        compare_size(128, 64, 0, 20, args)


if __name__ == "__main__":
    main()
