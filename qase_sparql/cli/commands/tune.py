"""`qase-sparql tune`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import say
lazy from qase_sparql.cli import wiring
lazy from qase_sparql.output import write_atomically
lazy from qase_trainer import tuning


def tune(
    sources: parameters.Sources,
    trials: Annotated[int, Option(min=1, help="How many settings to try. Each trains a model.")] = 20,
    output: Annotated[Path, Option(help="The config file to write, for `train --config`.")] = Path("qase.toml"),
    method: parameters.TrainedMethods = "all",
    time_limit: Annotated[float | None, Option(min=0, metavar="SECONDS", help="For each trial's training.")] = None,
    seed: parameters.Seed = 0,
    history: parameters.History = None,
    text_model: parameters.TextModel = None,
    device: parameters.Device = "auto",
    input_format: parameters.InputFormat = None,
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Search for the settings that suit a graph best.

    \b
    qase-sparql tune music.ttl --trials 20 --output music.toml
    qase-sparql train music.ttl --config music.toml
    """

    def report(number: int, quality: float, settings: tuning.Settings) -> None:
        say(f"Trial {number} of {trials}{'' if settings else ', the defaults'}: macro F1 {quality:.3f}")

    parameters.check_output(output)
    store = wiring.open_files(sources, input_format, merge_graphs)
    releases = wiring.Learning.of(history, text_model, merge_graphs).history
    best = tuning.tune(store, trials, method, seed, device, time_limit, report, history=releases, text_model=text_model)
    write_atomically(output, tuning.as_toml(best).encode())
    say(f"The best settings are in {output}.")
