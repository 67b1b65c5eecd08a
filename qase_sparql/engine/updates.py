"""An update as the store may run it."""

from lark import Token, Tree

from qase_grammar.tree import Node, child, children, kind, write
from qase_sparql.engine.blocks import BlockRewriter
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.engine.options import Options
from qase_sparql.engine.plan import Plan
from qase_sparql.engine.prediction import Prediction
from qase_sparql.errors import QueryError
from qase_sparql.store.base import Call, Dataset


def standard_update(plan: Plan, options: Options, knowledge: Knowledge, call: Call) -> str:
    """The plan's tree is changed, so it must not be a cached one."""
    if call.dataset:
        _use_dataset(plan.tree, call.dataset)
    if plan.blocks or plan.uses_score:
        _check_prediction(plan, options)
    if not plan.blocks:
        return write(plan.tree)
    return BlockRewriter(plan, options, Prediction(knowledge, plan, call, lambda _: None)).standard_query()


def _use_dataset(tree: Node, dataset: Dataset) -> None:
    clauses = [f"USING <{iri}>" for iri in dataset.default_graphs] + [
        f"USING NAMED <{iri}>" for iri in dataset.named_graphs
    ]
    for operation in children(tree, "modify"):
        if child(operation, "using") or kind(operation.children[0]) == "WITH":
            raise QueryError("An update with USING or WITH cannot also take using-graph-uri or using-named-graph-uri.")
        operation.children.insert(-2, Token("TEXT", " ".join(clauses)))


def _check_prediction(plan: Plan, options: Options) -> None:
    """A guess in the default graph would pass for a fact, and become evidence for more guesses."""
    if options.mode == "exact":
        raise QueryError("An exact update cannot use SERVICE qase:predict or qase:score(), which predict.")
    operations = [node for node in children(plan.tree) if node.data != "prologue"]
    parts = operations[0].children
    only_inserts = len(operations) == 1 and operations[0].data == "modify" and kind(parts[0]) == "INSERT"
    if not only_inserts or not isinstance(parts[1], Tree) or child(parts[1], "triples"):
        raise QueryError(
            "An update that uses a prediction must be a single INSERT into a named graph: "
            "INSERT { GRAPH <name> { ... } } WHERE { ... }."
        )
