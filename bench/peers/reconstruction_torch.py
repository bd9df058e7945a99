"""The reconstruction game in PyTorch, with the model and the losses of EGG's basic_games.

Symbol 0 ends a message and is one of the vocabulary; a last 0 is always appended. Batches are cut from one tensor
rather than by a DataLoader, and nothing is logged, so this is a little faster than EGG.
"""
import argparse
import json

import torch
from timing import report_torch
from torch import Tensor, nn
from torch.nn import functional

ATTRIBUTES, VALUES = 5, 10
SIZES = {"small": (32, 10, 64, 64), "large": (512, 100, 256, 512)}  # batch, vocabulary, the two agents' units


def score(logits: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's mean cross-entropy, and whether all of its attributes are right."""
    logits = logits.view(-1, VALUES)
    losses = functional.cross_entropy(logits, items.reshape(-1), reduction="none").view(-1, ATTRIBUTES)
    return losses.mean(1), (logits.argmax(1).view(-1, ATTRIBUTES) == items).all(1)


class Agents(nn.Module):
    def __init__(self, length: int, vocabulary: int, speaker_units: int, listener_units: int) -> None:
        super().__init__()
        self.length = length
        self.look = nn.Linear(ATTRIBUTES * VALUES, speaker_units)
        self.start = nn.Parameter(0.01 * torch.randn(5))
        self.speak = nn.GRUCell(5, speaker_units)
        self.choose = nn.Linear(speaker_units, vocabulary)
        self.name = nn.Linear(listener_units, ATTRIBUTES * VALUES)

    def begin(self, items: Tensor) -> tuple[Tensor, Tensor]:
        return self.start.expand(len(items), -1), self.look(functional.one_hot(items, VALUES).flatten(1).float())


class Reinforce(Agents):
    def __init__(self, length: int, vocabulary: int, speaker_units: int, listener_units: int) -> None:
        super().__init__(length, vocabulary, speaker_units, listener_units)
        self.own_words = nn.Embedding(vocabulary, 5)
        self.heard_words = nn.Embedding(vocabulary, 30)
        self.listen = nn.GRU(30, listener_units, batch_first=True)
        self.baseline, self.batches = 0.0, 0

    def forward(self, items: Tensor) -> tuple[Tensor, Tensor]:
        word, hidden = self.begin(items)
        symbols, spreads = [], []
        for _ in range(self.length):
            hidden = self.speak(word, hidden)
            spreads.append(self.choose(hidden).float().log_softmax(1))
            symbols.append(spreads[-1].exp().multinomial(1)[:, 0] if self.training else spreads[-1].argmax(1))
            word = self.own_words(symbols[-1])
        message, spread = torch.stack(symbols, 1), torch.stack(spreads, 1)
        lengths = (message != 0).cumprod(1).sum(1) + 1
        heard = self.heard_words(functional.pad(message, (0, 1)))
        _, last = self.listen(nn.utils.rnn.pack_padded_sequence(heard, lengths, batch_first=True, enforce_sorted=False))
        loss, right = score(self.name(last[0]), items)

        live = torch.arange(self.length) < lengths[:, None]
        log_prob = (spread.gather(2, message[..., None])[..., 0] * live).sum(1)
        entropy = -((spread.exp() * spread).sum(2) * live).sum(1) / lengths
        total = ((loss.detach() - self.baseline) * log_prob - 0.1 * entropy + loss).mean()
        if self.training:
            self.batches += 1
            self.baseline += (loss.mean().item() - self.baseline) / self.batches
        return total, right


class Gumbel(Agents):
    """Relaxed symbols. The listener answers after each one, and each answer counts by the chance of ending there."""

    def __init__(self, length: int, vocabulary: int, speaker_units: int, listener_units: int) -> None:
        super().__init__(length, vocabulary, speaker_units, listener_units)
        self.own_words = nn.Linear(vocabulary, 5)
        self.heard_words = nn.Linear(vocabulary, 30)
        self.listen = nn.GRUCell(30, listener_units)
        self.temperature = 1.0

    def draw(self, logits: Tensor) -> Tensor:
        if not self.training:
            return functional.one_hot(logits.argmax(1), logits.shape[1]).float()
        noise = -(-torch.rand_like(logits).clamp_min(1e-7).log()).log()
        return ((logits + noise) / self.temperature).softmax(1)

    def forward(self, items: Tensor) -> tuple[Tensor, Tensor]:
        word, hidden = self.begin(items)
        symbols = []
        for _ in range(self.length):
            hidden = self.speak(word, hidden)
            symbols.append(self.draw(self.choose(hidden).float()))
            word = self.own_words(symbols[-1])
        end = torch.zeros_like(symbols[0])
        end[:, 0] = 1
        message = torch.stack([*symbols, end])
        state, going = None, torch.ones(len(items))
        total, correct = torch.zeros(len(items)), torch.zeros(len(items))
        for heard, ends in zip(self.heard_words(message), message[:, :, 0], strict=True):
            state = self.listen(heard, state)
            loss, right = score(self.name(state), items)
            total, correct = total + loss * going * ends, correct + right * (going * ends).detach()
            going = going * (1 - ends)
        return total.mean(), correct


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=list(SIZES))
    parser.add_argument("estimator", choices=["reinforce", "gumbel"])
    for name, default in {"length": 4, "batch": 0, "vocabulary": 0, "seed": 0, "rate": 1e-3}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--steps", type=int, help="train this long, and give the accuracy on the held-out items instead of a time")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    batch, vocabulary, *units = SIZES[args.size]
    batch, vocabulary = args.batch or batch, args.vocabulary or vocabulary
    everything = torch.cartesian_prod(*[torch.arange(VALUES)] * ATTRIBUTES)
    train, test = everything[torch.randperm(len(everything))].split([80000, 20000])
    agents = (Gumbel if args.estimator == "gumbel" else Reinforce)(args.length, vocabulary, *units)
    adam = torch.optim.Adam(agents.parameters(), args.rate, fused=not args.steps)  # EGG's is not fused

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=args.bf16):
            loss, _ = agents(train[torch.randint(len(train), (batch,))])
        adam.zero_grad()
        loss.backward()
        adam.step()

    if not args.steps:
        return report_torch(step)
    for done in range(args.steps):
        if isinstance(agents, Gumbel):  # EGG cools it after each epoch
            agents.temperature = max(0.1, 0.9 ** (done * batch // len(train)))
        step()
    with torch.no_grad():
        print(json.dumps({"accuracy": torch.cat([agents.eval()(part)[1] for part in test.split(1000)]).float().mean().item()}))


if __name__ == "__main__":
    main()
