"""SPARQL 1.1: text to a syntax tree, and the tree back to text or on to a CNF computation graph."""

from qase_grammar.errors import SparqlError
from qase_grammar.parser import parse_query, parse_update
from qase_grammar.tree import write

__all__ = ["SparqlError", "parse_query", "parse_update", "write"]
