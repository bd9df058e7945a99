"""A whole update of the particle world: the episode, the backward pass and Adam.

The penalties on words are on from the first update, as in the dearer second half of a run.
"""
from measure import Measure, Row, peer, torch_peers, training

PENALTIES = "stages.train.learners.all={minimise: {words.utterances: 0.02}, maximise: {words.reward: 0.05}}"
SMALL = "--batch=64", "--hidden=64", "--memory=16", "--dropout=0", "--stiffness=0", "--deaf_to_itself"
FAST = "`particles/fast`"


def ours(recipe: str, *settings: str, window: int) -> Measure:
    return training(f"particles/{recipe}", *settings, steps=6 * window, window=window)


def jax(*options: str) -> dict[str, Measure]:
    """Enough for long episodes: PyTorch is slower at the small size, and unrolling them takes long to compile."""
    return {"JAX fp32": peer("particles_jax.py", *options)}


def both(*options: str) -> dict[str, Measure]:
    return jax(*options, "--unroll") | torch_peers("particles_torch.py", *options)


PAPER_PEERS = both() | {"JAX bf16": peer("particles_jax.py", "--unroll", "--bf16")}
PAPER = ours("paper", PENALTIES, window=1), PAPER_PEERS

ROWS = [
    Row("`particles/paper`", *PAPER),
    Row("`particles/paper`", *PAPER, threads=1),
    Row("`particles/paper`, AVX2 only", *PAPER, avx2=True),
    Row("`particles/paper`, `precision=bf16`", ours("paper", PENALTIES, "precision=bf16", window=1), PAPER_PEERS, bf16=True),
    *(Row(FAST, ours("fast", PENALTIES, window=50), both(*SMALL), threads) for threads in (2, 1)),
    Row(f"{FAST}, 3x3x3", ours("fast", "world=3x3x3", PENALTIES, window=30), both(*SMALL, "--agents=3")),
    Row(f"{FAST}, 12 agents and 10 landmarks", ours("fast", PENALTIES, "nodes.world={agents: [12], landmarks: [10]}", window=3),
        both(*SMALL, "--agents=12", "--landmarks=10")),
    Row(f"{FAST}, 50 ticks", ours("fast", PENALTIES, "nodes.world.ticks=50", window=6), jax(*SMALL, "--ticks=50")),
    Row(f"{FAST}, ten times the batch", ours("fast", PENALTIES, "nodes.world.batch=640", window=6), both(*SMALL, "--batch=640"),
        tenth=FAST),
    Row("`particles/pointing`, `guiding`", ours("pointing", window=30), both(*SMALL, "--wordless", "--ticks=10")),
    Row("`particles/pushing`", ours("pushing", window=20), jax(*SMALL, "--wordless", "--ticks=20", "--stiffness=30")),
]
