"""The verdicts file: one verdict a line, of which the last on a link counts."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from qase_sparql.errors import SourceError
from qase_sparql.store.literals import stored_spelling
from qase_sparql.store.sources.files import read_text
from qase_sparql.store.terms import RESTRICTION_FORMS, in_full, is_iri, split_form

Link = tuple[str, str, str]  # as the graph spells them; a restriction's predicate ends in its form
ANY_VALUE = "<urn:qase:anyValue>"  # the object of a gap that has no guess
CUT_SHORT = " # cut short"  # closes a line that a crash left unfinished, so that the file is only ever appended to
ABOUT_STORED_TRIPLES = ("contradiction", "unlikely")  # the kinds of finding for which `accept` means "it is right"

_ACTIONS = {"accept": True, "reject": False, "undo": None}
_IRI, _LITERAL = r"<[^<>\s]*>", r'"(?:[^"\\]|\\.)*"(?:@[A-Za-z0-9-]+|\^\^<[^<>\s]*>)?'
_LINE = re.compile(
    rf"((?i:accept|reject|undo))\s+({_IRI})\s*({_IRI})\s*({_IRI}|{_LITERAL})\s*+\.?((?:\s*+[\w-]++=[^\s#]*+)*)\s*(?:#.*)?"
)
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Verdict:
    """One line of the file."""

    link: Link
    accepted: bool | None  # None takes the earlier verdicts on the link back
    fields: Mapping[str, str]

    @property
    def batch(self) -> str:
        """The name of the group with which it was accepted unread, or else empty."""
        return self.fields.get("batch", "")

    @property
    def is_about_stored_triple(self) -> bool:
        return self.fields.get("kind") in ABOUT_STORED_TRIPLES

    @property
    def teaches(self) -> bool:
        """Only a guess that a person has read says anything of the other guesses."""
        return self.accepted is not None and not self.batch and not self.is_about_stored_triple

    def __str__(self) -> str:
        action = next(name for name, accepted in _ACTIONS.items() if accepted is self.accepted)
        return f"{action} {after_action(self.link, self.fields)}"


Verdicts = dict[Link, Verdict]  # the last on each link, in the order of their lines


def after_action(link: Link, fields: Mapping[str, str]) -> str:
    """A line, less its first word."""
    iri, form = split_form(link[1])
    written = (f"{key}={value}" for key, value in ({"form": form} | dict(fields)).items() if value)
    return " ".join([link[0], iri, in_full(link[2]), *written])


def teaching_lines(verdicts: Verdicts) -> tuple[str, ...]:
    """What a model keeps of them."""
    return tuple(str(each) for each in verdicts.values() if each.teaches)


def parse_verdicts(text: str, origin: object) -> Verdicts:
    verdicts: Verdicts = {}
    for number, line in enumerate(_LINE_END.split(text), 1):
        if (line := line.strip()) and not line.startswith("#") and not _is_closed_off(line):
            if not (verdict := parse_line(line)):
                raise SourceError(
                    f"{origin}, line {number}: expected accept or reject (or undo), then a link in N-Triples, "
                    "then any key=value fields."
                )
            verdicts.pop(verdict.link, None)
            verdicts[verdict.link] = verdict
    return verdicts


def unfinished_line(text: str) -> str:
    """The last line, if it is only the start of a verdict, as when the power fails during a write."""
    last = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    is_start = any(f"{action} <".startswith(last[: len(action) + 2]) for action in _ACTIONS)
    return last if is_start and not parse_line(last.strip()) else ""


def read_verdicts(path: str | os.PathLike[str]) -> tuple[Verdicts, list[str]]:
    """With a note if the last line is left out."""
    unfinished = unfinished_line(text := read_text(Path(path)))
    notes = [f"{path}: the last line is unfinished, and is left out."] * bool(unfinished)
    return parse_verdicts(text.removesuffix(unfinished), path), notes


def _is_closed_off(line: str) -> bool:
    return line.endswith(CUT_SHORT) and not parse_line(line)


def parse_line(line: str) -> Verdict | None:
    if not (found := _LINE.fullmatch(line)):
        return None
    fields = dict(each.split("=", 1) for each in found[5].split())
    if (form := fields.get("form", "")) not in ("", "replace", *RESTRICTION_FORMS):
        return None
    try:
        value = found[4] if is_iri(found[4]) else stored_spelling(found[4])
    except SyntaxError:
        return None
    predicate = f"{found[3]} {form}" if form in RESTRICTION_FORMS else found[3]
    return Verdict((found[2], predicate, value), _ACTIONS[found[1].lower()], fields)
