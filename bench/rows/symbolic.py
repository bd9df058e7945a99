"""A training step of the symbolic games and the dialogue game."""
from measure import Measure, Row, torch_peers, training

RECONSTRUCTION = "`symbolic/reconstruction`"


def ours(recipe: str, *settings: str, window: int) -> Measure:
    return training(recipe, *settings, steps=6 * window, window=window)


def game(*options: str) -> dict[str, Measure]:
    return torch_peers("games_torch.py", *options)


def egg(size: str, estimator: str, what: str = "", *settings: str, flag: str = "", threads: int = 2, avx2: bool = False) -> Row:
    return Row(f"`symbolic/egg_{size}`, {estimator}{what and ', '}{what}",
               ours(f"symbolic/egg_{size}", f"estimator={estimator}", *settings, window=3 if size == "large" else 100),
               torch_peers("reconstruction_torch.py", size, estimator, *flag.split()),
               threads, avx2, bf16="precision=bf16" in settings)


ROWS = [
    *(egg(size, estimator) for size in ("small", "large") for estimator in ("reinforce", "gumbel")),
    *(egg(size, "gumbel", threads=1) for size in ("small", "large")),
    egg("large", "gumbel", "AVX2 only", avx2=True),
    *(egg("large", estimator, "`precision=bf16`", "precision=bf16") for estimator in ("reinforce", "gumbel")),
    egg("small", "gumbel", "a vocabulary of 1,000", "nodes.speaker.vocabulary=999", flag="--vocabulary=1000"),
    egg("small", "gumbel", "length 30", "nodes.speaker.length=30", flag="--length=30"),
    Row(RECONSTRUCTION, ours("symbolic/reconstruction", window=40), game("reconstruction")),
    Row(f"{RECONSTRUCTION}, reinforce", ours("symbolic/reconstruction", "estimator=reinforce", window=40),
        game("reconstruction", "--reinforce")),
    Row(f"{RECONSTRUCTION}, ten times the batch", ours("symbolic/reconstruction", "nodes.game.batch=1280", window=5),
        game("reconstruction", "--batch=1280"), tenth=RECONSTRUCTION),
    Row("`symbolic/noisy`", ours("symbolic/noisy", window=40), game("reconstruction", "--values=6", "--noise=0.1")),
    # An update trains one pair, so the peer keeps only one.
    Row("`symbolic/population`, `ease_of_teaching`, `iterated_learning`", ours("symbolic/population", window=40),
        game("reconstruction", "--values=6")),
    Row("`symbolic/discrimination`", ours("symbolic/discrimination", window=40), game("discrimination", "--batch=100")),
    Row("`symbolic/discrimination`, 1,024 candidates",
        ours("symbolic/discrimination", "attributes=4", "candidates=1024", "nodes.game.batch=1024", window=5),
        game("discrimination", "--batch=1024", "--candidates=1024", "--attributes=4")),
    Row("`dialogue/ask`", ours("dialogue/ask", window=100), game("dialogue", "--values=4")),
]
