"""A check's findings as Markdown, for a comment on a pull request."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from qase_sparql.cli.escaping import escaped, harmless
from qase_sparql.engine.curation.link_list import Suggestion
from qase_sparql.graph.labels import Labels
from qase_sparql.store.terms import local_name
from qase_sparql.wording import counted

_MOST_ITEMS, _MOST_NAMED = 15, 5  # of each kind, and in each item
_LONGEST_REASON, _LONGEST_SECTION = 400, 14_000  # GitHub refuses a comment of over 65,536 characters
_WORTH_SHOWING = 0.02  # for a second or third guess
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
_AUTOLINKED = re.compile(r"[@#](?=\w)|:(?=//|\w+:)|(?<=www)\.")
_TITLES = {
    "contradiction": "Contradictions",
    "duplicate": "Probable duplicates",
    "missing": "Where the new terms may belong",
    "likely": "Other likely links",
}


def summary(findings: Sequence[Suggestion], new_entities: int) -> str:
    counts = Counter(each.kind for each in findings)
    lacking = len({each.subject for each in findings if each.kind == "missing"})
    parts = [
        counted(counts["contradiction"], "contradiction") * bool(counts["contradiction"]),
        counted(counts["duplicate"], "probable duplicate") * bool(counts["duplicate"]),
        f"{counted(lacking, 'term that lacks', 'terms that lack')} a usual link" * bool(lacking),
        counted(counts["likely"], "other likely link") * bool(counts["likely"]),
    ]
    found = ", ".join(filter(None, parts)) or "nothing to look at"
    return f"The change adds {counted(new_entities, 'term')}. Found: {found}."


def markdown(findings: Sequence[Suggestion], new_entities: int, labels: Labels) -> str:
    lines = ["## qase-sparql check", "", summary(findings, new_entities)]
    if any(each.kind != "contradiction" for each in findings):
        lines[-1] += " A number is the chance that a guess is right."
    for kind, title in _TITLES.items():
        if items := _items([each for each in findings if each.kind == kind]):
            lines += ["", f"### {title}", "", *_section(items, labels)]
    return "\n".join(lines) + "\n"


def _items(findings: list[Suggestion]) -> list[list[Suggestion]]:
    """The guesses for one gap make one item, and so do likely links that all say the same of their subjects."""
    items: dict[object, list[Suggestion]] = {}
    for each in findings:
        shared = {"missing": each.subject, "likely": each.object}.get(each.kind, each)
        item = items.setdefault((shared, each.predicate_with_form), [])
        item += [each] * (not item or each.score >= _WORTH_SHOWING)
    return list(items.values())


def _section(items: list[list[Suggestion]], labels: Labels) -> Iterator[str]:
    shown, verdicts, room = list[str](), list[str](), _LONGEST_SECTION
    for item in items[:_MOST_ITEMS]:
        text = _item(item, labels)
        own = [f"# accept {each.verdict_key} kind={each.kind}" for each in item[:_MOST_NAMED] if each.verdict_key]
        if (room := room - len(text) - sum(map(len, own))) < 0:
            break
        shown.append(text)
        verdicts += own
    yield from shown
    if left := len(items) - len(shown):
        yield f"\nAnd {left:,} more. `--format table` lists all."
    if verdicts:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`*", "".join(verdicts)))))
        is_guess = items[0][0].kind != "contradiction"
        how = "If the guess is wrong, write `reject`." if is_guess else "`accept` says that the triple may stand."
        yield "\n<details><summary>Lines for the verdicts file</summary>\n"
        yield f"A finding with a verdict is not shown again. Copy its line, without the `#`. {how}\n"
        yield from (fence, *map(escaped, verdicts), fence, "\n</details>")


def _item(links: list[Suggestion], labels: Labels) -> str:
    def name(term: str) -> str:
        return _plain(re.sub("\u2018(.*)\u2019", r"\1", labels.in_prose(term)))

    def each_with_chance(end: str, joint: str) -> str:
        said = joint.join(f"**{name(getattr(each, end))}** ({_chance(each)})" for each in links[:_MOST_NAMED])
        return said + f" and {len(links) - _MOST_NAMED:,} more" * (len(links) > _MOST_NAMED)

    first = links[0]
    subject, value, predicate = (
        f"**{name(first.subject)}**",
        f"**{name(first.object)}**",
        name(first.predicate_with_form),
    )
    if first.kind == "duplicate":
        ends = (
            f"**{name(each)}** ({_plain(local_name(each))})" if subject == value else f"**{name(each)}**"
            for each in (first.subject, first.object)
        )
        said = f"{' and '.join(ends)}: {_chance(first)}"
    elif first.kind == "contradiction":
        said = f"{subject} {predicate} {value}"
    elif first.kind == "missing" or len(links) == 1:
        said = f"{subject} {predicate} {each_with_chance('object', ', or ')}"
    else:
        said = f"{len(links):,} terms, each with {predicate} {value}: {each_with_chance('subject', ', ')}"
    reason = first.reason.removeprefix("Contradiction: ")
    return f"- {said}<br>{_plain(reason if len(reason) <= _LONGEST_REASON else reason[:_LONGEST_REASON] + '…')}"


def _chance(link: Suggestion) -> str:
    return f"{link.score:.0%}" if link.score >= 0.01 else "under 1%"


def _plain(text: str) -> str:
    """The graph's text makes no markup, link or emoji, and mentions no person or issue."""
    return _AUTOLINKED.sub("\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", harmless(text)))
