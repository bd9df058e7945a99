"""A whole update of the particle world: the episode, the backward pass and Adam.

The penalties on words are on from the first update, as in the dearer second half of a run.
"""
from measure import Measure, Row, peer, torch_peers, training

PENALTIES = "stages.train.learners.all={minimise: {words.utterances: 0.02}, maximise: {words.reward: 0.05}}"
SMALL = ("--batch=64", "--hidden=64", "--memory=16", "--dropout=0", "--stiffness=0", "--deaf_to_itself")


def ours(recipe: str, *settings: str, window: int, windows: int = 6) -> Measure:
    return training(f"particles/{recipe}", *settings, steps=windows * window, window=window)


def jax(*options: str) -> dict[str, Measure]:
    return {"JAX fp32": peer("particles_jax.py", *options)}


def torch(*options: str) -> dict[str, Measure]:
    return torch_peers("particles_torch.py", *options)


def everyone(*options: str) -> dict[str, Measure]:
    return jax(*options, "--unroll") | torch(*options)


ROWS = [
    Row("`particles/paper`", ours("paper", PENALTIES, window=1, windows=8), everyone()),
    Row("`particles/fast`", ours("fast", PENALTIES, window=100), everyone(*SMALL)),
    Row("3x3x3", ours("fast", "world=3x3x3", PENALTIES, window=50), everyone(*SMALL, "--agents=3")),
    Row("pointing", ours("pointing", window=50), everyone(*SMALL, "--wordless", "--ticks=10")),
    Row("pushing", ours("pushing", window=30), jax(*SMALL, "--wordless", "--ticks=20", "--stiffness=30")),
    Row("12", ours("fast", PENALTIES, "nodes.world={agents: [12], landmarks: [10]}", window=5), everyone(*SMALL, "--agents=12", "--landmarks=10")),
    Row("50", ours("fast", PENALTIES, "nodes.world.ticks=50", window=10), jax(*SMALL, "--ticks=50")),
    Row("640", ours("fast", PENALTIES, "nodes.world.batch=640", window=10), everyone(*SMALL, "--batch=640"), tenth="`particles/fast`"),
]
