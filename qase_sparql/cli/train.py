"""`qase-sparql train`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import progress_display, say
from qase_sparql.deadline import Deadline
from qase_sparql.errors import OptionError

_SECONDS_TO_SAVE_AND_EXIT = 1


def train(
    sources: parameters.Sources,
    output: Annotated[Path | None, Option(help="The model file. Without it, the model goes to the cache.")] = None,
    method: Annotated[Literal["all", "cqd-a", "qase"], Option(help="Which methods to fit.")] = "all",
    holdout: Annotated[Path | None, Option(help="Links to calibrate on, to which nothing else is fitted.")] = None,
    missing: Annotated[
        float | None, Option(metavar="SHARE", help="The share of true links that the graph lacks, if known.")
    ] = None,
    time_limit: Annotated[float | None, Option(min=0, metavar="SECONDS", help="Finish within this time.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same model.")] = 0,
    device: parameters.Device = "auto",
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Learn which links a graph is missing.

    \b
    qase-sparql train music.ttl --output music.qase
    """
    deadline = Deadline(time_limit)
    from qase_sparql.cli import wiring
    from qase_sparql.cli.summary import print_summary
    from qase_sparql.store.graph import read_graph

    if output:
        _check_writable(output)
    store = wiring.open_store(sources, merge_graphs)
    with progress_display() as progress:
        import qase_trainer

        graph = read_graph(store)
        model = qase_trainer.train(
            graph,
            method=method,
            holdout=holdout,
            missing=missing,
            time_limit=None if time_limit is None else max(deadline.remaining - _SECONDS_TO_SAVE_AND_EXIT, 0),
            seed=seed,
            device=device,
            config=config,
            progress=progress,
        )
    if output:
        model.save(output)
    print_summary(model.report, store.prefixes)
    say(f"The model is in {output or wiring.save_in_cache(model, graph)}.")


def _check_writable(output: Path) -> None:
    """Before the training, whose result would otherwise be lost."""
    from qase_sparql.store.files import SYNTAXES, TABLES, extension

    if output.is_dir() or not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise OptionError(f"{output}: --output must be a file, in a folder that exists and can be written.")
    if output.exists() and extension(output) in (*SYNTAXES, *TABLES):
        raise OptionError(f"{output}: this is a data file, which a model will not replace. Name it *.qase.")
