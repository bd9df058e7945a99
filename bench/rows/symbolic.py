"""A training step of the symbolic games and the dialogue game."""
from measure import Measure, Row, peer, torch_peers, training


def ours(recipe: str, *settings: str, window: int) -> Measure:
    return training(recipe, *settings, steps=6 * window, window=window)


def egg(*options: str) -> dict[str, Measure]:
    return torch_peers("reconstruction_torch.py", *options)


def game(*options: str) -> dict[str, Measure]:
    return torch_peers("games_torch.py", *options)

ROWS = [
    Row("rec", ours("symbolic/reconstruction", window=50), game("reconstruction")),
    Row("rec R", ours("symbolic/reconstruction", "estimator=reinforce", window=50), game("reconstruction", "--reinforce")),
    Row("rec x10", ours("symbolic/reconstruction", "nodes.game.batch=1280", window=5), game("reconstruction", "--batch=1280")),
    Row("disc", ours("symbolic/discrimination", window=50), game("discrimination", "--batch=100")),
    Row("disc 1024", ours("symbolic/discrimination", "attributes=4", "candidates=1024", "nodes.game.batch=1024", window=5), game("discrimination", "--batch=1024", "--candidates=1024", "--attributes=4")),
    Row("dial", ours("dialogue/ask", window=100), game("dialogue", "--values=4")),
]
