"""Times Conversant beside its peers, prints the table of docs/performance.md and draws its chart."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

from inputs import Inputs
from rows import GROUPS, Row


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def line(row: Row) -> str:
    verdict = "" if row.ratio >= row.target else ", missed"
    cells = [row.work, f"{figure(row.ours)} {row.unit}".strip(), f"{row.peer}: {figure(row.theirs)}"]
    return f"| {' | '.join(cells)} | {row.ratio:.2f} | {row.target:.2g}{verdict} |"


def draw(rows: list[Row], path: Path) -> None:
    """A bar for the first peer of each piece of work that has one."""
    firsts = {row.work: row for row in reversed(rows) if not row.peer.startswith(("the ", "its "))}
    shown = [row for work, row in firsts.items() if "turn over HTTP" not in work and "one stream" not in work]
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "conversant"})
    chart, axes = plt.subplots(figsize=(8, 0.8 + 0.26 * len(shown)), layout="constrained")
    bars = axes.barh([row.work.replace("`", "") for row in shown], [row.ratio for row in shown], color="#2f6f9f")
    axes.bar_label(bars, [f"{row.ratio:.1f}× {row.peer}" for row in shown], padding=4)
    axes.axvline(1, color="#444", linewidth=0.8, linestyle="--")
    axes.set(xlabel="Conversant's speed over the peer's", xlim=(0, 1.45 * max(row.ratio for row in shown)))
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    chart.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--work", type=Path, default=Path("target/benchmarks"), help="for converted models and stores")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seed", type=int, default=2, help="chooses the inputs")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    inputs, rows = Inputs(arguments.data, arguments.work, arguments.seed), []
    print("| Work | Conversant | Beside | Ratio | Goal |\n|---|---|---|---|---|")
    for name in arguments.only:
        for row in GROUPS[name](inputs):
            rows.append(row)
            print(line(row), flush=True)
    if len(arguments.only) == len(GROUPS):
        draw(rows, arguments.work / "speed.svg")


if __name__ == "__main__":
    main()
