"""A training step of the games whose messages have a fixed length, in PyTorch, with the models of Sabir's recipes."""
import argparse

import torch
from timing import report_torch
from torch import Tensor, nn
from torch.nn import functional


def one_hot(items: Tensor, values: int) -> Tensor:
    return functional.one_hot(items, values).flatten(1).float()


class Speaker(nn.Module):
    """`symbols` is relaxed, straight_through or reinforce."""

    def __init__(self, features: int, units: int, vocabulary: int, length: int, symbols: str, activation: nn.Module) -> None:
        super().__init__()
        self.vocabulary, self.length, self.symbols = vocabulary, length, symbols
        self.look = nn.Sequential(nn.Linear(features, units), activation)
        self.speak = nn.GRUCell(vocabulary + 1, units)
        self.choose = nn.Linear(units, vocabulary)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """One-hot words and their log-probabilities, each [length, batch, vocabulary]."""
        hidden, words, spreads = self.look(features), [], []
        word = torch.zeros(len(features), self.vocabulary)
        for position in range(self.length):
            hidden = self.speak(functional.pad(word, (0, 1), value=float(position == 0)), hidden)
            spreads.append(self.choose(hidden).float().log_softmax(1))
            word = self.draw(spreads[-1])
            words.append(word)
        return torch.stack(words), torch.stack(spreads)

    def draw(self, spread: Tensor) -> Tensor:
        noisy = spread - (-torch.rand_like(spread).clamp_min(1e-7).log()).log()
        if self.symbols == "relaxed":
            return noisy.softmax(1)
        hard = functional.one_hot(noisy.argmax(1), self.vocabulary).float()
        if self.symbols == "reinforce":
            return hard
        relaxed = noisy.softmax(1)
        return hard + relaxed - relaxed.detach()


def entropy(spreads: Tensor) -> Tensor:
    return -(spreads.exp() * spreads).sum(2).mean()


class Game(nn.Module):
    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__()
        self.args, self.features = args, args.attributes * args.values
        self.items = torch.cartesian_prod(*[torch.arange(args.values)] * args.attributes)

    def draw_items(self) -> Tensor:
        return self.items[torch.randint(len(self.items), (self.args.batch,))]


class Reconstruction(Game):
    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        symbols = "reinforce" if args.reinforce else "relaxed"
        self.speaker = Speaker(self.features, 128, 16, 5, symbols, nn.Identity())
        self.ears, self.name = nn.GRU(16, 128), nn.Linear(128, self.features)

    def forward(self) -> Tensor:
        items = self.draw_items()
        words, spreads = self.speaker(one_hot(items, self.args.values))
        heard = words
        if self.args.noise:
            others = functional.one_hot(torch.randint(16, words.shape[:2]), 16).float()
            heard = torch.where(torch.rand(*words.shape[:2], 1) < self.args.noise, others, words)
        logits = self.name(self.ears(heard)[1][0]).view(-1, self.args.values)
        losses = functional.cross_entropy(logits, items.flatten(), reduction="none").view_as(items).mean(1)
        if not self.args.reinforce:
            return losses.mean()
        advantages = (losses - losses.mean()).detach()
        return (losses + advantages * (spreads * words).sum((0, 2))).mean() - 0.1 * entropy(spreads)


class Discrimination(Game):
    """Each item of a round is the target once, so it is encoded once."""

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.eyes = nn.Sequential(nn.Linear(self.features, 128), nn.ReLU())
        self.speaker = Speaker(128, 128, 16, 4, "straight_through", nn.ReLU())
        self.ears, self.meaning, self.candidate = nn.GRU(16, 128), nn.Linear(128, 128), nn.Linear(self.features, 128)

    def forward(self) -> Tensor:
        batch, candidates = self.args.batch, self.args.candidates
        items = one_hot(self.items[torch.randperm(len(self.items))[:batch]], self.args.values)
        words, spreads = self.speaker(self.eyes(items))
        queries, pool = (
            functional.normalize(x).view(-1, candidates, 128) for x in (self.meaning(self.ears(words)[1][0]), self.candidate(items))
        )
        scores = 10 * (queries @ pool.mT).flatten(0, 1)
        return functional.cross_entropy(scores, torch.arange(batch) % candidates) - 0.1 * entropy(spreads)


class Dialogue(Game):
    ROUNDS, ASKED, UNITS = 2, 2, 64

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        task, units, words = self.ASKED * args.attributes, self.UNITS, args.values
        self.ask = Speaker(task + units, units, words, 1, "straight_through", nn.ReLU())
        self.reply = Speaker(units, units, words, 1, "straight_through", nn.ReLU())
        self.think, self.note = nn.GRUCell(self.features + words, units), nn.GRUCell(task + 2 * words, units)
        self.guess = nn.Sequential(nn.Linear(task + units, units), nn.ReLU(), nn.Linear(units, self.ASKED * args.values))

    def forward(self) -> Tensor:
        items = self.draw_items()
        asked = torch.rand(items.shape).argsort(1)[:, : self.ASKED]
        item, task = one_hot(items, self.args.values), one_hot(asked, self.args.attributes)
        thoughts = notes = torch.zeros(len(items), self.UNITS)
        for _ in range(self.ROUNDS):
            question = self.ask(torch.cat([task, notes], 1))[0][0]
            thoughts = self.think(torch.cat([item, question], 1), thoughts)
            notes = self.note(torch.cat([task, question, self.reply(thoughts)[0][0]], 1), notes)
        logits = self.guess(torch.cat([task, notes], 1)).view(-1, self.args.values)
        return functional.cross_entropy(logits, items.gather(1, asked).flatten())


GAMES = {"reconstruction": Reconstruction, "discrimination": Discrimination, "dialogue": Dialogue}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=list(GAMES))
    for name, default in {"batch": 128, "attributes": 3, "values": 10, "candidates": 10, "noise": 0.0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    for flag in ("--reinforce", "--bf16"):
        parser.add_argument(flag, action="store_true")
    args = parser.parse_args()
    torch.manual_seed(0)
    game = GAMES[args.game](args)
    adam = torch.optim.AdamW(game.parameters(), 1e-3, fused=True)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=args.bf16):
            loss = game()
        adam.zero_grad()
        loss.backward()
        adam.step()

    report_torch(step)


if __name__ == "__main__":
    main()
