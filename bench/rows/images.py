"""A whole step of each recipe that plays with images: making them, both passes and the optimiser."""
import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measure import SABIR, Measure, Row, Timing, later, run, scratch, torch_peers, training
from PIL import Image

PEER = "referential_torch.py"
FAST = "--gumbel --normalise --seed-cell --linear-reader --hidden=64 --width=32 --scale=30 --lr=1.2e-3 --weight-decay=0.25 --entropy=0.2"
FOLDER = "--gumbel --normalise --gru --hidden=128 --vocabulary=16 --length=3 --batch=60 --lr=1e-3 --entropy=0.02"
TEST_BATCHES = 250


@functools.cache
def speaker() -> Path:
    """A run to load. How long it has trained makes no difference to a forward pass."""
    folder = Path(tempfile.mkdtemp(dir=scratch()))
    run(SABIR, "run", "referential/fast", "stages.train.steps=1", "stages.train.evaluate.test.final_episodes=40",
        "stages.train.evaluate.among_all=null", "stages.train.evaluate.swapped=null", f"--out={folder}")
    return folder


@functools.cache
def pictures(side: int, channels: int, classes: int, each: int) -> Path:
    """Each class is a smooth pattern, and each of its pictures adds noise."""
    folder, random = Path(tempfile.mkdtemp(dir=scratch())), np.random.default_rng(100)
    for label in range(classes):
        (folder / str(label)).mkdir()
        coarse = Image.fromarray(random.integers(0, 256, (6, 6, channels), np.uint8).squeeze())
        pattern = np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))
        for number in range(each):
            pixels = (pattern + random.normal(0, 16, pattern.shape)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / str(label) / f"{number}.png", compress_level=1)
    return folder


def shapes(recipe: str, what: str = "", settings: Sequence[str] = (), flags: str = "game", *, steps: int = 200,
           stage: str = "train", threads: int = 2, avx2: bool = False, tenth: str | None = None) -> Row:
    return Row(f"`referential/{recipe}`{what and ', '}{what}",
               training(f"referential/{recipe}", *settings, steps=steps, window=steps // 10, stage=stage),
               torch_peers(PEER, *flags.split()), threads, avx2, bf16="precision=bf16" in settings, tenth=tenth)


def frozen(recipe: str) -> Row:
    def ours() -> Measure:
        control = "stages.control.steps=1", "stages.control.evaluate=null"
        return training(f"referential/{recipe}", f"speaker={speaker()}", *control, steps=200, window=20)

    return Row(f"`referential/{recipe}`", later(ours), torch_peers(PEER, recipe, "--batch=128", "--normalise", "--seed-cell"))


def folder(what: str, side: int, channels: int, settings: Sequence[str] = (), flags: str = "", *, classes: int = 10,
           steps: int = 200) -> Row:
    data = functools.partial(pictures, side, channels, classes, max(1, 100 // classes))

    def ours() -> Measure:
        return training("images/folder", f"data={data()}", f"side={side}", f"candidates={classes}",
                        "nodes.data.test_share=0", *settings, steps=steps, window=steps // 10)

    def theirs(name: str) -> Measure:
        words = f"game {FOLDER} --distinct=0.3 --candidates={classes} {flags}".split()
        return torch_peers(PEER, *words, f"--folder={data()}")[name]

    peers = {name: later(functools.partial(theirs, name)) for name in torch_peers(PEER)}
    return Row(f"`images/folder`, {what}", later(ours), peers, bf16="precision=bf16" in settings)


def testing() -> Timing:
    """The whole process, shared out among its batches."""
    with tempfile.TemporaryDirectory() as out:
        whole = run(SABIR, "eval", speaker(), f"stages.train.evaluate.test.final_episodes={40 * TEST_BATCHES}", f"--out={out}")[1]
    return Timing(whole.milliseconds / TEST_BATCHES, whole.megabytes)


def encoders(option: str) -> list[str]:
    return [f"nodes.{eyes}.{option}" for eyes in ("speaker_eyes", "listener_eyes")]


ROWS = [
    *(
        shapes(recipe, "AVX2 only" if avx2 else "", flags=flags, threads=threads, avx2=avx2)
        for recipe, flags in (("paper", "game"), ("fast", f"game {FAST} --distinct=1"))
        for threads, avx2 in ((2, False), (1, False), (2, True))
    ),
    shapes("paper", "`precision=bf16`", ["precision=bf16"]),
    shapes("paper", "64 pixels", ["nodes.data.side=64"], "game --side=64"),
    shapes("paper", "224 pixels", ["nodes.data.side=224"], "game --side=224", steps=80),
    shapes("paper", "one channel", ["nodes.data.channels=1"], "game --channels=1"),
    shapes("paper", "17, 33, 47, 31 and 23 channels", encoders("channels=[17, 33, 47, 31, 23]"), "game --widths 17 33 47 31 23"),
    shapes("paper", "a vocabulary of 1,000", ["nodes.speaker.vocabulary=1000"], "game --vocabulary=1000", steps=100),
    shapes("paper", "length 30", ["nodes.speaker.length=30"], "game --length=30", steps=100),
    shapes("paper", "ten times the batch", ["nodes.game.batch=320"], "game --batch=320", steps=20, tenth="`referential/paper`"),
    shapes("supervised", flags="supervised --batch=64 --lr=1e-3", stage="pretrain"),
    shapes("simclr", flags="simclr --lr=1e-3", stage="pretrain"),
    shapes("simclr-game", "", ["stages.pretrain.steps=1", "stages.pretrain.evaluate=null"], "game --frozen-eyes"),
    frozen("probe"),
    frozen("etl"),
    Row("`sabir eval` of `referential/fast`, 40 trials", testing,
        torch_peers(PEER, "test", *FAST.split(), "--batch=40", "--candidates=20")),
    folder("28 x 28 grey", 28, 1),
    *(
        folder(f"32 x 32 colour, 3 x 3 kernels of 64 to 128 channels{label}", 32, 3,
               [*encoders("channels=[64, 128, 128, 128, 64]"), *settings], "--widths 64 128 128 128 64", steps=30)
        for label, settings in (("", []), (", `precision=bf16`", ["precision=bf16"]))
    ),
    folder("64 x 64 colour", 64, 3),
    folder("224 x 224 colour", 224, 3, steps=50),
    folder("64 x 64 colour, 1,024 candidates", 64, 3, classes=1024, steps=30),
]
