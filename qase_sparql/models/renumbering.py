"""Carrying what is known of one state of a graph over to the next, whose terms have other numbers."""

from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct, row_keys
from qase_sparql.models.paths import PathRules
from qase_sparql.models.reasons import BODY, HEAD, IS_PATH, NO_RULE, SUPPORT, VALUE
from qase_sparql.models.table import LinkTable
from qase_sparql.models.text import TextEvidence
from qase_sparql.store.graph import Graph

_MENTION_KINDS = 1000  # more than there are cues


class Renumbering:
    """From one graph's numbers to another's. What is gone, and -1 itself, become -1."""

    def __init__(self, old: Graph, new: Graph) -> None:
        self._old, self._new = old, new
        ids = new.term_ids
        self.terms = np.array([*(ids.get(term, -1) for term in old.terms), -1])
        self.entities = np.where(self.terms < new.entity_count, self.terms, -1)
        self.predicates = np.array([*(new.predicate_ids.get(iri, -1) for iri in old.predicates), -1])
        links = self.predicates[: old.link_predicate_count]
        links = np.where(links < new.link_predicate_count, links, -1)
        self._link_predicates = links
        # The relations of paths go on past the links', to the mentions.
        self.relations = self._both_ways(np.append(links, new.link_predicate_count + np.arange(_MENTION_KINDS)))

    @staticmethod
    def _both_ways(predicates: Ints) -> Ints:
        return np.append(np.where(predicates[:, None] >= 0, 2 * predicates[:, None] + np.arange(2), -1), -1)

    def changes(self) -> tuple[Ints, bool]:
        """The entities of the triples that came or went, and whether any of those has a literal."""
        old, new = (np.concatenate([graph.links, graph.values]) for graph in (self._old, self._new))
        both = np.concatenate(
            [np.column_stack([self.terms[old[:, 0]], self.predicates[old[:, 1]], self.terms[old[:, 2]]]), new]
        )
        _, groups, counts = np.unique(row_keys(both.T, len(both)), return_inverse=True, return_counts=True)
        is_changed: Bools = (counts[groups] == 1) | (both.min(axis=1, initial=0) < 0)
        has_literal = np.append(old[:, 2] >= self._old.entity_count, new[:, 2] >= self._new.entity_count)
        ends = distinct(both[is_changed][:, [0, 2]].ravel())
        return ends[(ends >= 0) & (ends < self._new.iri_count)], bool(has_literal[is_changed].any())

    def path_rules(self, rules: PathRules) -> PathRules:
        bodies = self.relations[rules.bodies]
        kept = ((bodies >= 0) == (rules.bodies >= 0)).all(axis=1)
        return PathRules(bodies[kept], rules.support[kept], rules.cases[kept], rules.filled_cases[kept])

    def text(self, text: TextEvidence) -> TextEvidence:
        mentions = np.column_stack(
            [self.entities[text.mentions[:, 0]], text.mentions[:, 1], self.entities[text.mentions[:, 2]]]
        )
        users, words = np.divmod(text.words_used, max(text.word_count, 1))
        owners = self.entities[text.name_owners]
        order = np.argsort(owners, kind="stable")
        return replace(
            text,
            mentions=mentions[mentions.min(axis=1, initial=0) >= 0],
            words_used=np.sort(self.entities[users] * text.word_count + words),
            name_owners=owners[order],
            name_words=text.name_words[order],
            name_weights=text.name_weights[order],
        )

    def table(self, table: LinkTable) -> LinkTable:
        """Less the links that are now stored, or that have lost a term."""
        links = np.column_stack(
            [
                self.entities[table.links[:, 0]],
                self._link_predicates[table.links[:, 1]],
                self.entities[table.links[:, 2]],
            ]
        )
        kept = np.flatnonzero(links.min(axis=1, initial=0) >= 0)
        kept = kept[~self._new.has_links(links[kept])]
        offsets = np.full(self._new.link_predicate_count, np.inf, np.float32)
        offsets[self._link_predicates[self._link_predicates >= 0]] = table.tail_offsets[self._link_predicates >= 0]
        mentions = self.entities[table.mentions]
        moved = replace(
            table,
            links=links,
            reasons=self._reasons(table.reasons),
            tail_offsets=offsets,
            mentions=mentions[mentions.min(axis=1, initial=0) >= 0],
        )
        return moved.only(kept)

    def _reasons(self, old: Ints) -> Ints:
        """A rule that has lost a predicate or its value is no reason any more."""
        new, is_path = old.copy(), old[:, IS_PATH] == 1
        new[:, HEAD], new[:, VALUE] = self.relations[old[:, HEAD]], self.terms[old[:, VALUE]]
        new[is_path, BODY] = self.relations[old[is_path, BODY]]
        new[~is_path, BODY] = self._both_ways(self.predicates[:-1])[old[~is_path, BODY]]
        new[((new < 0) & (old >= 0)).any(axis=1), SUPPORT] = NO_RULE
        return new
