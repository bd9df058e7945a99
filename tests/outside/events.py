"""Reads event files with TensorBoard's own reader, across a kill and a resume: bench/python tests/outside/events.py"""
import csv
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

ROOT = Path(__file__).resolve().parents[2]
SABIR = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve() / "sabir"
RECIPE = f"""
include: ['{ROOT}/tests/fixtures/tiny.yaml']
stages:
  train: {{steps: 6000, checkpoint_seconds: 0.2}}
"""
SECOND_STAGE = "stages.looking={steps: 0, evaluate: {test: {metrics: [accuracy]}}}"


def reader(folder):
    return EventAccumulator(str(folder), size_guidance={"scalars": 0})


def check(events, folder, name_stages):
    expected = {}
    for row in csv.DictReader((folder / "metrics.csv").open()):
        tag = f"{row['stage']}/{row['name']}" if name_stages else row["name"]
        if row["value"]:
            expected.setdefault(tag, []).append((int(row["step"]), float(row["seconds"]), float(row["value"])))
    events.Reload()
    assert sorted(events.Tags()["scalars"]) == sorted(expected)
    for tag, rows in expected.items():
        steps, _, values = zip(*rows, strict=True)
        assert tuple(event.step for event in events.Scalars(tag)) == steps, tag
        numpy.testing.assert_allclose([event.value for event in events.Scalars(tag)], values, rtol=1e-6)
        assert all(abs(event.wall_time - time.time()) < 600 for event in events.Scalars(tag))
    return sum(map(len, expected.values()))


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    Path("recipe.yaml").write_text(RECIPE)
    for folder, settings in (Path("one"), []), (Path("two"), [SECOND_STAGE]):
        process = subprocess.Popen([SABIR, "run", "recipe.yaml", *settings, "--threads=1", "--out", folder],
                                   stderr=subprocess.DEVNULL)
        while not (folder / "metrics.csv").exists() or "train,3500," not in (folder / "metrics.csv").read_text():
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
        assert process.wait() < 0
        watching = reader(folder).Reload()
        subprocess.run([SABIR, "resume", folder], check=True, capture_output=True)
        check(watching, folder, bool(settings))
        print(f"{check(reader(folder), folder, bool(settings))} scalars agree, read afresh and by a reader that watched")
