"""What the two peers of the particle world share: their command line, and the sizes that follow from it."""
import argparse
from dataclasses import dataclass, fields

VOCABULARY, ENTITY, GOAL, COLOURS = 20, 11, 8, 3
DT, DAMPING, RADIUS, SOFTNESS = 0.1, 0.5, 0.1, 0.1


@dataclass(frozen=True)
class Options:
    """The defaults are those of particles/paper. Each agent holds a goal for the next, and there is one action."""

    batch: int = 1024
    agents: int = 2
    landmarks: int = 3
    ticks: int = 6
    hidden: int = 256
    memory: int = 32
    dropout: float = 0.1
    stiffness: float = 100.0
    deaf_to_itself: bool = False
    wordless: bool = False  # agents are silent, guess nothing and see one another
    bf16: bool = False
    compile: bool = False  # PyTorch's
    unroll: bool = False  # JAX's loop over ticks

    @property
    def others(self) -> list[list[int]]:
        return self.ring(self.agents - 1)

    @property
    def speakers(self) -> list[list[int]]:
        return self.ring(self.agents - self.deaf_to_itself)

    def ring(self, count: int) -> list[list[int]]:
        """For each agent, those after it."""
        return [[(agent + 1 + k) % self.agents for k in range(count)] for agent in range(self.agents)]

    @property
    def modules(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each."""
        return {
            "see": (ENTITY, self.hidden),
            "hear": (VOCABULARY + self.memory, self.hidden + self.memory + (0 if self.wordless else GOAL)),
            "act": (2 * self.hidden + GOAL + self.memory, 4 + VOCABULARY + self.memory),
        }

    @property
    def gigaflop(self) -> float:
        """In the products of an update, forward and backward."""
        entities = self.landmarks + (self.agents if self.wordless else 1)
        rows = {"see": entities, "hear": self.agents - self.deaf_to_itself, "act": 1}
        weights = sum(rows[name] * self.hidden * (inputs + self.hidden + outputs) for name, (inputs, outputs) in self.modules.items())
        return 2 * (3 * self.ticks - 2 * self.wordless) * self.batch * self.agents * weights / 1e9


def read_options() -> Options:
    parser = argparse.ArgumentParser()
    for field in fields(Options):
        if field.type is bool:
            parser.add_argument(f"--{field.name}", action="store_true")
        else:
            parser.add_argument(f"--{field.name}", type=type(field.default), default=field.default)
    return Options(**vars(parser.parse_args()))
