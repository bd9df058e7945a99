"""Starts the referential game, and either takes a step and saves the agents, or loads what the last `save` left."""
import sys
from pathlib import Path

import torch
from pictures_torch import Shapes
from referential_torch import Game, options

SAVED = Path(sys.prefix) / "agents.pt"


def main() -> None:
    args = options("game")
    players, pictures = Game(args), Shapes(args.side, args.channels)
    if sys.argv[1] == "load" and SAVED.exists():
        players.agents.load_state_dict(torch.load(SAVED))
    else:
        players.learn(players.play(*players.draw(pictures, pictures.train))[0])
        torch.save(players.agents.state_dict(), SAVED)


if __name__ == "__main__":
    main()
