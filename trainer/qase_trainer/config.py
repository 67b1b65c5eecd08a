"""Training settings. None is needed: what is left unset follows from the graph."""

import os
import tomllib
import types
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from qase_sparql.errors import OptionError
from qase_sparql.models.cones.design import ConeDesign
from qase_sparql.models.settings import SearchSettings
from qase_sparql.store.graph import Graph
from qase_sparql.store.sources.files import read_text
from qase_sparql.store.terms import local_name


@dataclass(frozen=True)
class EmbeddingConfig:
    rank: int | None = None
    epochs: int | None = None  # at most
    batch: int | None = None
    negatives: int | None = None
    regularisation: float = 0.05
    relation_weight: float = 0.25
    folds: int | None = None


@dataclass(frozen=True)
class AdapterConfig:
    kind: Literal["widened", "affine"] = "widened"
    conditioning: Literal["all", "none", "subject", "predicate", "object"] = "predicate"  # of the affine one
    query_share: float = 1  # of its training queries


@dataclass(frozen=True)
class ConeConfig(ConeDesign):
    loss: Literal["margin", "normal", "softmin", "diversity"] = "margin"
    embeddings: Literal["pretrained", "learned"] = "pretrained"
    steps: int | None = None
    batch: int = 225
    learning_rate: float = 0.0008

    def __post_init__(self) -> None:
        if max(self.edge_dropout, self.cone_dropout) >= 1:
            raise OptionError("cones.edge_dropout and cones.cone_dropout must be below 1.")


@dataclass(frozen=True)
class PredicatesConfig:
    complete: tuple[str, ...] = ()  # evidence, but never predicted
    leave_out: tuple[str, ...] = ()  # neither

    def resolved(self, graph: Graph) -> "PredicatesConfig":
        """With each name as one of the graph's IRIs."""
        return PredicatesConfig(
            *(tuple(_predicate(name, graph) for name in names) for names in (self.complete, self.leave_out))
        )


def _predicate(name: str, graph: Graph) -> str:
    if (iri := f"<{name.strip('<>')}>") in graph.predicate_ids:
        return iri
    fitting = [iri for iri in graph.predicates if local_name(iri) == name.rpartition(":")[2]]
    if len(fitting) != 1:
        raise OptionError(
            f"The config names the predicate {name}, and the graph has {' and '.join(fitting) or 'none such'}."
        )
    return fitting[0]


@dataclass(frozen=True)
class Config:
    effort: float | None = None  # up to 1: how widely the evidence is searched, and how large the embedding is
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
        config: Config = _checked(Config, source, "")
        return config
    try:
        return read_config(tomllib.loads(read_text(Path(source))))
    except (tomllib.TOMLDecodeError, OptionError) as error:
        raise OptionError(f"{source}: {error}") from None


def _checked(kind: Any, value: Any, name: str) -> Any:
    if get_origin(kind) in (Union, types.UnionType):
        return _checked(get_args(kind)[0], value, name)
    if is_dataclass(kind) and isinstance(kind, type):
        if not isinstance(value, Mapping):
            raise OptionError(f"{name} must be a table, such as [{name}].")
        kinds, prefix = get_type_hints(kind), f"{name}." if name else ""
        for key in value.keys() - kinds.keys():
            raise OptionError(
                f"unknown key {prefix}{key}. The keys here are {', '.join(each.name for each in fields(kind))}."
            )
        return kind(**{key: _checked(kinds[key], inner, prefix + key) for key, inner in value.items()})
    if get_origin(kind) is Literal:
        fits, expected = value in get_args(kind), "one of " + ", ".join(get_args(kind))
    elif get_origin(kind) is tuple:
        fits, expected = (
            isinstance(value, list | tuple) and all(isinstance(item, str) for item in value),
            "a list of strings",
        )
    elif kind is bool:
        fits, expected = isinstance(value, bool), "true or false"
    elif kind is int:
        fits, expected = type(value) is int and value > 0, "a whole number above 0"
    else:
        fits, expected = type(value) in (int, float) and value >= 0, "a number, 0 or more"
    if not fits:
        raise OptionError(f"{name} must be {expected}, not {value!r}.")
    return tuple(value) if isinstance(value, list) else value
