"""The commands other than training, as whole processes. A peer's imports are left out unless its row says otherwise."""
import functools
import json
import random
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import ROOT, SABIR, Measure, Row, Timing, command, generated, later, peer, peer_process, repeated, run

TINY = ROOT / "tests/fixtures/tiny.yaml"
HYDRA = ROOT / "bench/peers/experiment_hydra.py"
ONE_STEP = "referential/paper", "stages.train.evaluate=null", "--steps=1"
VARIANTS, METRICS = 20, 10
SMALL = 1000  # messages; below it, starting a process is most of the work


def write_corpus(path: Path, rows: int) -> None:
    """Five attributes of ten values, spelled in eight symbols with a third of them wrong, so few rows repeat."""
    draw = random.Random(rows)
    with open(path, "w") as file:
        for _ in range(rows):
            meaning = [draw.randrange(10) for _ in range(5)]
            message = [draw.randrange(10) if draw.random() < 1 / 3 else meaning[i % 5] for i in range(8)]
            print(json.dumps({"meaning": meaning, "message": message}), file=file)


def write_runs(folder: Path, runs: int, points: int) -> None:
    draw = random.Random(0)
    names, steps = [f"test/measure{i}" for i in range(METRICS)], points // METRICS
    tables = [
        "stage,step,seconds,name,value\n" + "".join(
            f"train,{10 * step},{step / 50:.3f},{name},{step / (step + steps / pace) + draw.gauss(0, 0.05):.7g}\n"
            for step in range(steps) for name in names)
        for pace in (20, 10, 5, 4, 3, 2, 1)
    ]
    for i in range(runs):
        (out := folder / f"run{i}").mkdir(parents=True)
        seed, variant = divmod(i, min(VARIANTS, runs // 5))
        (out / "metrics.csv").write_text(draw.choice(tables))
        (out / "recipe.yaml").write_text(f"seed: {seed}\nvars: {{width: {variant}}}\n")
        (out / "summary.json").write_text(json.dumps({
            "status": "done", "name": "bench", "seed": seed, "vars": {"width": variant},
            "metrics": {name: draw.random() for name in names},
        }))


def in_new_folder(words: Callable[[Path], list[str | Path]], among: int = 1) -> Measure:
    def measure() -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            whole = run(*words(Path(folder) / "out"))[1]
        return Timing(whole.milliseconds / among, whole.megabytes)

    return measure


def analyze(what: str, rows: int, *settings: str, peers: tuple[str, ...] = (), distance: str = "hamming") -> Row:
    corpus = functools.partial(generated, f"{rows}.jsonl", lambda path: write_corpus(path, rows))

    def arguments() -> tuple[str | Path, ...]:
        return "analyze", corpus(), "--json", f"meaning_distance={distance}", *settings

    def theirs(library: str) -> Measure:
        """The peer fails unless it agrees with Sabir."""
        return (peer_process if rows < SMALL else peer)("topsim.py", library, corpus(), distance, str(json.loads(run(SABIR, *arguments())[0])["topsim"]))

    return Row(f"`analyze`, {what} of {rows:,} messages{'; with imports' if rows < SMALL else ''}", later(lambda: repeated(command(*arguments()))),
               {library: later(functools.partial(theirs, library)) for library in peers})


def report(runs: int, points: int, tenth: str | None = None) -> Row:
    data = functools.partial(generated, f"{runs}_runs_of_{points}", lambda path: write_runs(path, runs, points))
    return Row(f"`report` of {runs} runs of {points:,} points",
               repeated(in_new_folder(lambda out: [SABIR, "report", data(), f"--out={out}"])),
               {"pandas and Matplotlib": later(lambda: peer("report_pandas.py", data()))}, tenth=tenth)


def sweep(jobs: int, with_peer: bool) -> Row:
    """Sabir's jobs each build a model, take a step, test it, and write a checkpoint and a page. Hydra's do nothing."""
    ours = in_new_folder(lambda out: [SABIR, "sweep", TINY, f"seed=1..{jobs}", "--steps=1", f"--out={out}"], jobs)
    theirs = in_new_folder(lambda out: [sys.executable, HYDRA, "--multirun", f"+seed=range({jobs})", f"hydra.sweep.dir={out}"], jobs)
    return Row(f"`sweep`, each of {jobs:,} jobs of one step", ours, {"Hydra": theirs} if with_peer else {})


def cut_off_at_its_end(out: Path) -> list[str | Path]:
    shutil.copytree(generated("one_step", lambda path: run(SABIR, "run", *ONE_STEP, f"--out={path}")), out)
    (out / "summary.json").unlink()
    return [SABIR, "resume", out]


ROWS = [
    analyze("TopSim", 200, "metrics=[topsim]", peers=("emlangkit", "RapidFuzz and SciPy")),
    analyze("TopSim", 2000, "metrics=[topsim]", peers=("emlangkit", "RapidFuzz and SciPy")),
    analyze("Euclidean TopSim", 2000, "metrics=[topsim]", peers=("RapidFuzz and SciPy",), distance="euclidean"),
    analyze("all metrics", 50_000),
    analyze("Euclidean TopSim", 50_000, "metrics=[topsim]", distance="euclidean"),
    report(10, 1000),
    report(100, 10_000),
    report(100, 100_000, tenth="`report` of 100 runs of 10,000 points"),
    sweep(100, with_peer=True),
    sweep(1000, with_peer=False),
    Row("`check` of `referential/paper`; the peer only composes its settings, with imports",
        repeated(command("check", "referential/paper")), {"Hydra": repeated(lambda: run(sys.executable, HYDRA, "--cfg=job")[1], 0)}),
    Row("`run` of `referential/paper` for one step, and saving; with imports",
        repeated(in_new_folder(lambda out: [SABIR, "run", *ONE_STEP, f"--out={out}"])),
        {"PyTorch fp32": peer_process("checkpoint_torch.py", "save")}),
    Row("`resume` of it, without a step; with imports", repeated(in_new_folder(cut_off_at_its_end)),
        {"PyTorch fp32": peer_process("checkpoint_torch.py", "load")}),
    Row("`plugins`", repeated(command("plugins"))),
    Row("`new`", repeated(in_new_folder(lambda out: [SABIR, "new", "envs/mine", out]))),
]
