"""A `SERVICE qase:predict` block, taken apart into its pattern and its `qase:options`."""

from dataclasses import dataclass

from lark import Tree

from qase_grammar import SparqlError
from qase_grammar.tree import Node, Part, children, kind, tokens, variables
from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import OptionError, QueryError
from qase_sparql.store.terms import lexical_form

_OPTIONS_SUBJECT = "<urn:qase:options>"
_SCORE = "<urn:qase:score>"
_OPTION_NAMES = {
    "<urn:qase:minScore>": "min_score",
    "<urn:qase:topK>": "top_k",
    "<urn:qase:method>": "method",
    "<urn:qase:mode>": "mode",
}


@dataclass(frozen=True)
class Block:
    """One predict block."""

    pattern: Node  # its group, less the options
    options: Options
    score_variable: str | None


def read_block(service: Node, defaults: Options) -> Block:
    group = children(service, "group")[0]
    settings: dict[str, str] = {}
    score_variable = None
    kept: list[Part] = []
    for part in group.children:
        if not (isinstance(part, Tree) and part.data == "triples" and part.children[0] == _OPTIONS_SUBJECT):
            if part != "." or kind(kept[-1]) not in ("DOT", "LBRACE"):
                kept.append(part)
            continue
        for name, value, *more in (found.children for found in children(part, "property")):
            if name == _SCORE and kind(value) == "VARIABLE" and not more:
                score_variable = str(value)
            elif name in _OPTION_NAMES and not more:
                settings[_OPTION_NAMES[str(name)]] = lexical_form("".join(tokens(value)))
            else:
                cause = "the options are qase:minScore, qase:topK, qase:method, qase:mode and qase:score ?variable"
                raise QueryError(str(SparqlError.at(next(tokens(name)), cause)))
    pattern: Node = Tree("group", kept)
    try:
        if score_variable in variables(pattern):
            raise OptionError(f"{score_variable} holds the block's score, so it can be used only after the block.")
        if (options := defaults.updated(settings)).may_guess and not defaults.may_guess:
            raise OptionError(f"The request has mode={defaults.mode}, so a block cannot ask for guesses.")
        return Block(pattern, options, score_variable)
    except OptionError as error:
        raise QueryError(str(SparqlError.at(next(tokens(group)), str(error).rstrip(".")))) from None
