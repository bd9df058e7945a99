"""A Hydra application that does nothing, so that its time is all in composing settings and launching jobs."""
import hydra
from omegaconf import DictConfig


def experiment(settings: DictConfig) -> None:
    del settings


if __name__ == "__main__":
    hydra.main(version_base=None)(experiment)()
