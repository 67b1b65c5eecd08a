"""Training settings. None is needed: what is left unset follows from the graph."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field, inspect

from qase_sparql.errors import OptionError
from qase_sparql.graph.graph import Graph
from qase_sparql.models.cones.design import ConeDesign
from qase_sparql.models.settings import Amount, Count, SearchSettings
from qase_sparql.store.sources.files import read_text
from qase_sparql.store.terms import local_name, split_form


class EmbeddingConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """The table `[embedding]`."""

    rank: Count | None = None
    epochs: Count | None = None  # at most
    batch: Count | None = None
    negatives: Count | None = None
    regularisation: Amount = 0.05
    relation_weight: Amount = 0.25
    folds: Count | None = None


class AdapterConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """The table `[adapter]`."""

    kind: Literal["widened", "affine"] = "widened"
    conditioning: Literal["all", "none", "subject", "predicate", "object"] = "predicate"  # of the affine one
    query_share: Amount = 1  # of its training queries


class ConeConfig(ConeDesign, frozen=True):
    """The table `[cones]`: their design, and how they are trained."""

    loss: Literal["margin", "normal", "softmin", "diversity"] = "margin"
    embeddings: Literal["pretrained", "learned"] = "pretrained"
    branch_network: bool = True
    steps: Count | None = None
    batch: Count = 225
    learning_rate: Amount = 0.0008

    def __post_init__(self) -> None:
        if max(self.edge_dropout, self.cone_dropout) >= 1:
            raise OptionError("cones.edge_dropout and cones.cone_dropout must be below 1.")


class PredicatesConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """The table `[predicates]`."""

    complete: tuple[str, ...] = ()  # evidence, but never predicted
    leave_out: tuple[str, ...] = ()  # neither

    def resolved(self, graph: Graph) -> PredicatesConfig:
        """With each name as one of the graph's IRIs."""
        return PredicatesConfig(
            *(
                tuple(iri for name in names for iri in _predicates(name, graph))
                for names in (self.complete, self.leave_out)
            )
        )


def _predicates(name: str, graph: Graph) -> list[str]:
    """The predicate, and those that stand for restrictions on it."""
    known = dict.fromkeys(split_form(each)[0] for each in graph.predicates)
    fitting = [iri for iri in known if iri == f"<{name.strip('<>')}>"]
    fitting = fitting or [iri for iri in known if local_name(iri) == name.rpartition(":")[2]]
    if len(fitting) != 1:
        raise OptionError(
            f"The config names the predicate {name}, and the graph has {' and '.join(fitting) or 'none such'}."
        )
    return [each for each in graph.predicates if split_form(each)[0] == fitting[0]]


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """A whole config file."""

    effort: Amount | None = None  # up to 1: how widely the evidence is searched, and how large the embedding is
    predicates: PredicatesConfig = field(default_factory=PredicatesConfig)
    embedding: EmbeddingConfig = field(default_factory=EmbeddingConfig)
    adapter: AdapterConfig = field(default_factory=AdapterConfig)
    cones: ConeConfig = field(default_factory=ConeConfig)
    search: SearchSettings = field(default_factory=SearchSettings)

    def __post_init__(self) -> None:
        if self.effort is not None and not 0 < self.effort <= 1:
            raise OptionError(f"effort must be above 0 and at most 1, not {self.effort}.")


ConfigSource = Config | Mapping[str, Any] | str | os.PathLike[str] | None


def read_config(source: ConfigSource) -> Config:
    """From a TOML file, or from a mapping of the same shape."""
    if source is None or isinstance(source, Config):
        return source or Config()
    if isinstance(source, Mapping):
        try:
            return msgspec.convert(source, Config)
        except msgspec.ValidationError as error:
            raise OptionError(_explained(error, source)) from None
    try:
        return read_config(tomllib.loads(read_text(Path(source))))
    except (tomllib.TOMLDecodeError, OptionError) as error:
        raise OptionError(f"{source}: {error}") from None


def _explained(error: msgspec.ValidationError, value: Any) -> str:
    """In the config's own terms. `value` is all of it."""
    if error.__cause__:  # one of our own checks
        return str(error.__cause__)
    cause, _, path = str(error).partition(" - at `$.")
    keys = re.findall(r"[a-z_]+", path)
    kind: Any = inspect.type_info(Config)
    default = None
    for key in keys:
        (setting,) = (each for each in kind.fields if each.name == key)
        kind, default, value = setting.type, setting.default, value[key]
    if unknown := re.search("unknown field `(.*)`", cause):
        known = ", ".join(each.name for each in kind.fields)
        return f"unknown key {'.'.join([*keys, unknown[1]])}. The keys here are {known}."
    if isinstance(kind, inspect.StructType):
        return f"{'.'.join(keys)} must be a table, such as [{'.'.join(keys)}]."
    return f"{'.'.join(keys)} must be {_expected(kind, default)}, not {value!r}."


def _expected(kind: inspect.Type, default: object) -> str:
    match kind:
        case inspect.UnionType():
            return _expected(kind.types[0], default)
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description
        case inspect.LiteralType():
            return "one of " + ", ".join(map(str, sorted(kind.values, key=lambda each: each != default)))
    return "true or false" if isinstance(kind, inspect.BoolType) else "a list of strings"
