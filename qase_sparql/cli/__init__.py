"""The command line: the only place that wires everything together.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import os
import sys
from typing import Annotated

import typer

from qase_sparql.cli import evaluate, explain, query, serve, suggest, train, tune
from qase_sparql.cli.terminal import say
from qase_sparql.errors import QaseError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    serve.serve,
    query.query,
    suggest.suggest,
    suggest.gaps,
    suggest.audit,
    train.train,
    evaluate.evaluate,
    explain.explain,
    tune.tune,
):
    app.command(no_args_is_help=True)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"qase-sparql {version('qase-sparql')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Exact SPARQL answers, and the likely missing ones, each labelled and scored.

    \b
    qase-sparql serve music.ttl
    qase-sparql query music.ttl --query 'SELECT ?who { :Some_Song :writer ?who }'
    qase-sparql suggest music.ttl
    """


def main() -> None:
    try:
        app(prog_name="qase-sparql")
    except QaseError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except BrokenPipeError:
        os._exit(0)  # the reader has seen enough; a normal exit would flush, and fail again
