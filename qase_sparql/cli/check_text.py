"""A check's findings as Markdown, for a comment on a pull request."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from qase_sparql.cli.escaping import escaped, harmless
from qase_sparql.engine.curation.link_list import Suggestion
from qase_sparql.graph.labels import Labels
from qase_sparql.wording import counted

_MOST_ITEMS = 15  # of each kind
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
        items: dict[object, list[Suggestion]] = {}
        for each in (each for each in findings if each.kind == kind):
            items.setdefault((each.subject, each.predicate_with_form) if kind == "missing" else each, []).append(each)
        if items:
            lines += ["", f"### {title}", "", *_section(list(items.values()), lambda term: _name(term, labels))]
    return "\n".join(lines) + "\n"


def _section(items: list[list[Suggestion]], name: Callable[[str], str]) -> Iterator[str]:
    shown, verdicts, room = list[str](), list[str](), _LONGEST_SECTION
    for item in items[:_MOST_ITEMS]:
        item = [each for each in item if each is item[0] or each.score >= _WORTH_SHOWING]
        text, own = (
            _item(item, name),
            [f"accept {each.verdict_key} kind={each.kind}" for each in item if each.verdict_key],
        )
        if (room := room - len(text) - sum(map(len, own))) < 0:
            break
        shown.append(text)
        verdicts += own
    yield from shown
    if left := len(items) - len(shown):
        yield f"\nAnd {left:,} more. `--format table` lists all."
    if verdicts:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`*", "".join(verdicts)))))
        how = (
            "`accept` lets a triple stand" if items[0][0].kind == "contradiction" else "write `reject` for a wrong one"
        )
        yield "\n<details><summary>Lines for the verdicts file</summary>\n"
        yield f"A finding with a verdict is not shown again. Copy the lines that you want; {how}.\n"
        yield from (fence, *map(escaped, verdicts), fence, "\n</details>")


def _item(links: list[Suggestion], name: Callable[[str], str]) -> str:
    first = links[0]
    reason = first.reason.removeprefix("Contradiction: ")
    reason = _plain(reason if len(reason) <= _LONGEST_REASON else reason[:_LONGEST_REASON] + "…")
    if first.kind == "duplicate":
        return f"- {name(first.subject)} and {name(first.object)} ({_chance(first)})<br>{reason}"
    start = f"- {name(first.subject)} {name(first.predicate_with_form).replace('**', '')}"
    if first.kind == "contradiction":
        return f"{start} {name(first.object)}<br>{reason}"
    return f"{start} {', or '.join(f'{name(each.object)} ({_chance(each)})' for each in links)}<br>{reason}"


def _chance(link: Suggestion) -> str:
    return f"{link.score:.0%}" if link.score >= 0.01 else "under 1%"


def _name(term: str, labels: Labels) -> str:
    return f"**{_plain(labels.in_prose(term))}**"


def _plain(text: str) -> str:
    """The graph's text makes no markup, link or emoji, and mentions no person or issue."""
    return _AUTOLINKED.sub("\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", harmless(text)))
