"""Arguments and options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlencode

from typer import Argument, Option

from qase_sparql.errors import OptionError
lazy from qase_sparql.store.sources.files import extension, read_text
lazy from qase_sparql.store.sources.syntaxes import EXTENSIONS

Command = Callable[..., None]

_SOURCES = "RDF files or tables, folders or zip files of them, or - for standard input."
Sources = Annotated[list[Path], Argument(metavar="SOURCE", help=_SOURCES)]
OptionalSources = Annotated[list[Path] | None, Argument(metavar="SOURCE", help=_SOURCES)]
InputFormat = Annotated[
    Literal["ttl", "nt", "nq", "trig", "n3", "rdf", "owl", "xml", "jsonld", "json", "tsv", "csv"] | None,
    Option(help="The syntax of standard input, and of the files that you name, whatever their extension."),
]
Endpoint = Annotated[str | None, Option(metavar="URL", help="Another SPARQL endpoint, in place of the sources.")]
EndpointGraphs = Annotated[
    list[str] | None,
    Option(metavar="IRI", help="A named graph of the --endpoint to take as the data. May be repeated."),
]
ModelFile = Annotated[
    Path | None, Option("--model", help="A file from `train`. Without it, a model is trained and cached.")
]
VerdictsFile = Annotated[
    Path | None, Option("--verdicts", help="Links that you accepted or rejected. By default, those that `serve` keeps.")
]
NoVerdicts = Annotated[
    bool, Option("--no-verdicts", help="Leave out the verdicts that `serve` keeps for these sources.")
]
NamedVerdictsFile = Annotated[Path | None, Option("--verdicts", help="Links that you accepted or rejected.")]
Within = Annotated[
    list[str] | None, Option(metavar="IRI_PREFIX", help="Only subjects in this namespace, given as an IRI or a prefix.")
]
MergeGraphs = Annotated[bool, Option(help="Show the sources' named graphs in the default graph too.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where tensor code runs.")]

TrainedMethods = Annotated[Literal["all", "cqd-a", "qase"], Option("--method", help="Which methods to fit.")]
History = Annotated[
    list[str] | None,
    Option(
        metavar="OLDER", help="An earlier release to learn from: a file, a folder, or REV:PATH in git. Oldest first."
    ),
]
TextModel = Annotated[
    str | None, Option(metavar="NAME_OR_FOLDER", help="A sentence encoder, to find entities with a similar meaning.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same model.")]

ModeName = Literal["hybrid", "fallback", "predicted", "certain", "exact"]
Mode = Annotated[
    ModeName,
    Option(
        help="Stored, entailed, then predicted rows; predicted only if there are no others; only predicted; "
        "stored and entailed; standard SPARQL."
    ),
]
MinScore = Annotated[
    str, Option(metavar="SCORE", help="The lowest score to give, from 0 to 1; or auto, the best guesses.")
]
TopK = Annotated[int, Option(min=0, metavar="N", help="The most predicted rows.")]
Method = Annotated[Literal["auto", "cqd-a", "qase"], Option(help="How to predict.")]
Explain = Annotated[bool, Option("--explain", help="Add the links that each row assumes, and the reasons for them.")]

QueryText = Annotated[
    str | None, Option("--query", metavar="TEXT", help="The SPARQL query. The sources' prefixes need no PREFIX line.")
]
QueryFile = Annotated[Path | None, Option(help="A file that holds the query.")]


def query_text(text: str | None, file: Path | None) -> str:
    if text is not None and file is None:
        return text
    if file is not None and text is None:
        return read_text(file)
    raise OptionError("Give either --query or --query-file.")


def check_output(output: Path) -> None:
    """Before the long work, whose result would otherwise be lost."""
    if output.is_dir() or not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise OptionError(f"{output}: the output must be a file, in a folder that exists and can be written.")
    if output.exists() and extension(output) in (*EXTENSIONS, ".zip"):
        raise OptionError(f"{output}: this is a data file, and will not be replaced. Choose another name.")


def endpoint_url(endpoint: str | None, graphs: list[str] | None) -> str | None:
    """With the graphs as the SPARQL Protocol names them."""
    if not graphs:
        return endpoint
    if not endpoint:
        raise OptionError("--endpoint-graph needs an --endpoint.")
    return endpoint + "?&"["?" in endpoint] + urlencode([("default-graph-uri", iri.strip("<>")) for iri in graphs])
