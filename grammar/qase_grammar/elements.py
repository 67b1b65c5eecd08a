"""The elements into which a group is taken apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lark import Tree

from qase_grammar.cnf import Atom
from qase_grammar.tree import Node, Part, child, kind, unbracketed

# A `pattern` or `values` binds all of its variables; an `other` joins, but may leave some unbound.
# What a `barrier` or `minus` does depends on what stands to its left.
Kind = Literal["atom", "pattern", "values", "other", "union", "barrier", "minus", "filter"]


@dataclass(frozen=True)
class Element:
    """One part of a group, with what the translator must know of its variables."""

    kind: Kind
    text: str  # as the store would evaluate it
    mentions: frozenset[str]
    scope: frozenset[str] = frozenset()
    node: Part | None = None
    atom: Atom | None = None
    arms: tuple[tuple[Element, ...], ...] = ()
    has_constant: bool = False
    triple: Atom | None = None  # of an atom, and of a pattern with one constant predicate

    @property
    def has_atom(self) -> bool:
        return self.atom is not None or any(element.has_atom for arm in self.arms for element in arm)

    @property
    def certain(self) -> frozenset[str]:
        if self.arms:
            return frozenset.intersection(*map(certainly_bound, self.arms))
        return self.scope if self.kind in ("atom", "pattern", "values") else frozenset()


def certainly_bound(elements: Sequence[Element]) -> frozenset[str]:
    return frozenset().union(*(element.certain for element in elements))


def mentioned(elements: Sequence[Element]) -> frozenset[str]:
    return frozenset().union(*(element.mentions for element in elements))


def scope_of(elements: Sequence[Element]) -> frozenset[str]:
    return frozenset().union(*(element.scope for element in elements))


def union_of(arms: tuple[tuple[Element, ...], ...]) -> Element:
    text = " UNION ".join(f"{{ {' '.join(element.text for element in arm)} }}" for arm in arms)
    inner = [element for arm in arms for element in arm]
    return Element("union", text, mentioned(inner), scope_of(inner), arms=arms)


def negated_group(element: Element) -> Node | None:
    """The group of a MINUS, a NOT EXISTS or a !EXISTS."""
    node = element.node
    if element.kind not in ("minus", "filter") or not isinstance(node, Tree):
        return None
    denied = node.data == "unary" and node.children[0] == "!"
    node = unbracketed(node.children[1]) if denied else node
    if isinstance(node, Tree) and node.data == "exists" and denied != (kind(node.children[0]) == "NOT"):
        return child(node, "group")
    return child(node, "group") if isinstance(node, Tree) and node.data == "minus" else None
