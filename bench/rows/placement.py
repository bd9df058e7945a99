"""An environment step of Object Placement, with its share of PPO's updates. Both sides start untrained."""
from measure import Measure, Row, peer, training

ROLLOUT = 2048
NEW_SPEAKER = ("stages.train.load=null", "fast=false")
NO_PRETRAINING = "stages.pretrain.steps=1"
SHORT_ROLLOUT = 256


def ours(recipe: str, *settings: str, rollouts: int, each: int = ROLLOUT) -> Measure:
    return training(f"placement/{recipe}", *settings, steps=rollouts * each, window=max(1, rollouts // 10) * each)


def theirs(method: str, *arguments: str) -> dict[str, Measure]:
    """Its small networks are fastest on one thread."""
    return {"Stable-Baselines3": peer("placement_sb3.py", method, "--threads=1", "--fused", *arguments)}


def by_pixels() -> dict[str, Measure]:
    arguments = ("placement_sb3.py", "raw-pixel", "--fused", f"--rollout={SHORT_ROLLOUT}")
    return {"Stable-Baselines3 fp32": peer(*arguments), "Stable-Baselines3 bf16": peer(*arguments, "--bf16")}


STATE = ours("state", rollouts=100), theirs("state", "--turns=3")

ROWS = [
    Row("`placement/state`, `no-goal`", *STATE),
    Row("`placement/state`, `no-goal`", *STATE, threads=1),
    Row("`placement/state`, AVX2 only", *STATE, avx2=True),
    Row("`placement/language`", ours("language", *NEW_SPEAKER, rollouts=10), theirs("language")),
    Row("`placement/cnn-feature`, `simclr-feature`", ours("cnn-feature", NO_PRETRAINING, rollouts=10), theirs("features")),
    Row("`placement/rl-scratch`, `rl-scratch-update`", ours("rl-scratch", rollouts=30), theirs("rl-scratch")),
    Row("`placement/raw-pixel`, rollouts of 256",
        ours("raw-pixel", f"stages.train.learners.listening.rollout={SHORT_ROLLOUT}", rollouts=4, each=SHORT_ROLLOUT),
        by_pixels()),
]
