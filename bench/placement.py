"""An environment step of placement/state.yaml, with its share of PPO's updates, against Stable-Baselines3."""
import argparse
import functools

from measure import Timing, compare, run_peer, time_steps

ROLLOUT = 2048


def time_stable_baselines(threads: int) -> Timing:
    result, megabytes = run_peer("placement_sb3.py", f"--steps={4 * ROLLOUT}", f"--threads={threads}")
    return Timing(1e3 / result["steps_per_second"], megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    compare(
        f"A step of Object Placement under PPO, with one environment, on up to {args.threads} threads",
        lambda: time_steps("placement/state.yaml", steps=100 * ROLLOUT, window=10 * ROLLOUT, threads=args.threads),
        {
            f"Stable-Baselines3 on {threads}": functools.partial(time_stable_baselines, threads)
            for threads in sorted({1, args.threads})
        },
        args.rounds,
    )


if __name__ == "__main__":
    main()
