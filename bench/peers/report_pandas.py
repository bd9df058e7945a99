"""The table and the banded curves of the runs in a folder, with pandas and Matplotlib, reading on every core."""
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas
from matplotlib.figure import Figure
from timing import THREADS, median_ms, report

POINTS = 100


def read_curves(run: Path) -> pandas.DataFrame:
    rows = pandas.read_csv(run / "metrics.csv", usecols=["step", "name", "value"], dtype={"name": "category"})
    stretch = (rows.step * POINTS // (rows.step.max() + 1)).rename("stretch")
    return rows.groupby(["name", stretch], observed=True).mean()


def write_report(runs: list[Path], folder: Path) -> None:
    summaries = [json.loads((run / "summary.json").read_text()) for run in runs]
    variants = [summary["vars"]["width"] for summary in summaries]
    finals = pandas.DataFrame([summary["metrics"] for summary in summaries], index=variants)
    finals.groupby(level=0).agg(["mean", "sem", "count"]).to_csv(folder / "table.csv")

    with ThreadPoolExecutor(THREADS) as pool:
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


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report(median_ms(lambda: write_report(sorted(Path(sys.argv[1]).iterdir()), Path(folder)), 0.5))


if __name__ == "__main__":
    main()
