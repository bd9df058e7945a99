"""The table and the banded curves of the runs in FOLDER/runs, with pandas and Matplotlib, reading on every core."""
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas
from matplotlib.figure import Figure

POINTS = 100


def read_curves(run: Path) -> pandas.DataFrame:
    rows = pandas.read_csv(run / "metrics.csv", usecols=["step", "name", "value"], dtype={"name": "category"})
    stretch = (rows.step * POINTS // (rows.step.max() + 1)).rename("stretch")
    return rows.groupby(["name", stretch], observed=True).mean()


def main() -> None:
    folder = Path(sys.argv[1])
    runs = sorted((folder / "runs").iterdir())
    summaries = [json.loads((run / "summary.json").read_text()) for run in runs]
    variants = [summary["vars"]["width"] for summary in summaries]
    finals = pandas.DataFrame([summary["metrics"] for summary in summaries], index=variants)
    finals.groupby(level=0).agg(["mean", "sem", "count"]).to_csv(folder / "table.csv")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        curves = pandas.concat(pool.map(read_curves, runs), keys=variants, names=["variant"])
    bands = curves.groupby(["name", "variant", "stretch"], observed=True).agg(
        step=("step", "mean"), mean=("value", "mean"), error=("value", "sem"))
    for number, (name, lines) in enumerate(bands.groupby("name", observed=True)):
        figure = Figure()
        axes = figure.add_subplot(xlabel="step", ylabel=name)
        for variant, line in lines.groupby("variant"):
            axes.plot(line.step, line["mean"], label=f"width={variant}")
            axes.fill_between(line.step, line["mean"] - line.error, line["mean"] + line.error, alpha=0.16)
        axes.legend(loc="lower right")
        figure.savefig(folder / f"{number}.svg")


if __name__ == "__main__":
    main()
