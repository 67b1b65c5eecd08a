"""The command line: the only place that wires everything together.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import io
import os
import signal
import sys
import threading
from typing import Annotated
lazy from importlib.metadata import version

import typer

from qase_sparql.cli.commands import backtest, check, evaluate, explain, query, serve, suggest, train, tune
from qase_sparql.cli.terminal import say
from qase_sparql.errors import QaseError

_INTERRUPTED, _TERMINATED = 130, 143

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    serve.serve,
    query.query,
    suggest.suggest,
    suggest.gaps,
    suggest.duplicates,
    suggest.audit,
    check.check,
    train.train,
    evaluate.evaluate,
    backtest.backtest,
    explain.explain,
    tune.tune,
):
    app.command(no_args_is_help=True)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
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


def _repeat_lost_signal(lost: sys.UnraisableHookArgs) -> None:
    """Python drops what a signal's handler raises while a finaliser runs, as one does after each import."""
    if number := {SystemExit: signal.SIGTERM, KeyboardInterrupt: signal.SIGINT}.get(lost.exc_type):
        threading.Timer(0.01, os.kill, [os.getpid(), number]).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as RDF and its result formats are, whatever the locale
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))  # so that what was opened is closed
    sys.unraisablehook = _repeat_lost_signal
    try:
        app(prog_name="qase-sparql")
    except QaseError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code in (_INTERRUPTED, _TERMINATED):
            os._exit(int(stop.code))  # a normal exit would wait for the threads that train
        raise
    except BrokenPipeError:
        os._exit(0)  # the reader has seen enough; a normal exit would flush, and fail again
