"""The strongest rules, in words."""

from collections.abc import Iterator

import numpy as np

from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.evidence.reasons import COUNTS, SOURCE, Reason
from qase_sparql.models.evidence.sources.path_rules.source import PathRuleSource
from qase_sparql.models.evidence.sources.path_rules.wording import rule_in_words

_RULES_A_PREDICATE = 2
_LEAST_SUPPORT = 5
_DOUBT = 20  # imagined counter-examples, so that a rule with many cases comes before a lucky one


def strongest_rules(state: EngineState, count: int) -> Iterator[tuple[str, str]]:
    """Of the path rules that are some link's main reason: each in words, and how often it holds."""
    model = state.model
    if PathRuleSource.name not in model.sources:
        return
    rows = model.table.reasons[model.table.reasons[:, SOURCE] == list(model.sources).index(PathRuleSource.name)]
    support, cases = rows[:, COUNTS].T
    order = np.argsort(-support / (cases + _DOUBT), kind="stable")
    said: dict[int, set[str]] = {}
    for reason in map(Reason.from_row, rows[order[support[order] >= _LEAST_SUPPORT]]):
        own = said.setdefault(reason.relation // 2, set())
        words = rule_in_words(reason, model.sources[PathRuleSource.name].settings["cues"], state.explainer.citer)
        if len(own) < _RULES_A_PREDICATE and words not in own:
            own.add(words)
            yield words, "{:,} of {:,}".format(*reason.counts)
            if sum(map(len, said.values())) == count:
                return
