"""The strongest rules, in words."""

from collections.abc import Iterator

from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.models.reasons import Reason

_RULES_A_PREDICATE = 2
_LEAST_SUPPORT = 5


def strongest_rules(knowledge: Knowledge, count: int) -> Iterator[tuple[str, Reason]]:
    reasons = [
        reason for reason in map(Reason.from_row, knowledge.model.table.reasons) if reason.support >= _LEAST_SUPPORT
    ]
    reasons.sort(key=lambda reason: -reason.support / (reason.cases + 20))
    said: dict[int, set[str]] = {}
    for reason in reasons:
        own = said.setdefault(reason.head // 2, set())
        if reason.is_path and len(own) < _RULES_A_PREDICATE and (words := _in_words(knowledge, reason)) not in own:
            own.add(words)
            yield words, reason
            if sum(map(len, said.values())) == count:
                return


def _in_words(knowledge: Knowledge, reason: Reason) -> str:
    graph, say = knowledge.graph, knowledge.explainer.labels.say
    body = reason.body if reason.head % 2 == 0 else tuple(relation ^ 1 for relation in reversed(reason.body))
    nodes, steps = ["A", *"XY"[: len(body) - 1], "B"], []
    for relation, start, end in zip(body, nodes, nodes[1:], strict=False):
        start, end = (end, start) if relation % 2 else (start, end)
        if (number := relation // 2 - graph.link_predicate_count) < 0:
            steps.append(f"{start} {say(graph.predicates[relation // 2])} {end}")
        else:
            cue = f" shortly after “{knowledge.model.table.cues[number - 1]}”" if number else ""
            steps.append(f"the text of {start} names {end}{cue}")
    return f"If {' and '.join(steps)}, then A {say(graph.predicates[reason.head // 2])} B."
