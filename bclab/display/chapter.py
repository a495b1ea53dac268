"""What a notebook tells the book: its numbers, its results and whether it rests on phantoms."""

from html import escape
from typing import Any

import joblib
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, display

from bclab._util.checks import check_parameter
from bclab.data.cases import Dataset
from bclab.data.sources import NAMES, load_or_phantom
from bclab.display.style import STYLE
from bclab.evaluation.result import BASELINE, Result
from bclab.methods import Method


def start(
    data: str, seed: int, folds: int, repeats: int = 1, quick: bool = False, jobs: int = -1
) -> None:
    """Check the parameters that all chapters share, set the style, and use `jobs` workers."""
    check_parameter("data", data, ["auto", "real", "phantom"])
    check_parameter("seed", seed, range(2**31))
    check_parameter("folds", folds, range(2, 21))
    check_parameter("repeats", repeats, range(1, 101))
    check_parameter("quick", quick, [True, False])
    if jobs != -1:
        check_parameter("jobs (or -1 for all cores)", jobs, range(1, 1025))
    plt.rcParams.update(STYLE)
    joblib.parallel_config(n_jobs=jobs)


def using(name: str, data: str = "auto") -> Dataset:
    """Load a chapter's dataset, or the phantom that stands in for it, and say so if it does."""
    dataset = load_or_phantom(name, data)
    if name not in NAMES:
        display({"text/plain": ""}, raw=True, metadata={"bclab": {"own": True}})
    if dataset.phantom:
        what = name if name.startswith("phantom") else f"The stand-in for {name}"
        notice = f"<p><b>Generated data.</b> {escape(what)} is a phantom, and tests no claim.</p>"
        display(HTML(notice), metadata={"bclab": {"phantom": name}})
    return dataset


def quote(**values: object) -> None:
    """Make values available to the prose, as in {glue:text}`name`. Format them first."""
    for name, value in values.items():
        # What myst_nb.glue sends, without the second that it takes to import Sphinx.
        prefix = "application/papermill.record/"
        scrap = {"scrapbook": {"name": name, "mime_prefix": prefix}}
        display({f"{prefix}text/plain": str(value)}, raw=True, metadata=scrap)


def record(*results: Result | pd.DataFrame) -> None:
    """Put results, or rows in the same columns, into the book's `results.csv`."""
    rows = [r if isinstance(r, pd.DataFrame) else r.scores for r in results]
    tables = [table.to_csv(index=False) for table in rows]
    display({"text/plain": ""}, raw=True, metadata={"bclab": {"rows": tables}})


def table(rows: Any, decimals: int = 3) -> None:
    """Show a DataFrame, or anything that makes one, whole and with its text escaped."""
    frame = pd.DataFrame(rows)
    numbered = isinstance(frame.index, pd.RangeIndex)
    digits = f"{{:z.{decimals}f}}".format
    display(HTML(frame.to_html(border=0, index=not numbered, na_rep="–", float_format=digits)))


def claim(method: Method, replayed: Result, *honest: Result) -> None:
    """Record a chapter's results, and quote `claimed` and `found` for its opening box."""
    assert method.paper
    name, claimed = next(iter(method.paper.accuracies.items()))
    record(method.claims(), replayed, *honest)
    if any(result.phantom for result in (replayed, *honest)):
        found = (
            "This copy of the chapter ran on generated phantoms. They show how the method works "
            "but cannot test the claim. The scoreboard has the figures recorded on real data."
        )
    else:
        score = replayed.score("accuracy", name)
        side = "above" if claimed > score.high else "below" if claimed < score.low else "inside"
        own = replayed.dataset == method.paper.dataset and not method.paper.stand_in
        lines = [
            f"By the paper's protocol as we read it, our {name} has an accuracy of {score:.1%} on "
            f"{replayed.dataset}. The claim lies {side} that 95% interval"
            + ("." if own else ", but these are not the paper's data.")
        ]
        for result in honest:
            train, _, test = result.dataset.partition(">")
            where = f"trained on {train} and tested on {test}" if test else f"on {train}"
            lines.append(
                f"With nothing leaked, {where}: {result.score('accuracy', name):.1%}, where the "
                f"commonest class scores {result.score('accuracy', BASELINE).value:.1%}. "
                f"The AUC is {result.score('auc', name):.2f}."
            )
        found = "\n\n".join(lines)
    quote(claimed=f"{100 * claimed:g}%", found=found)
