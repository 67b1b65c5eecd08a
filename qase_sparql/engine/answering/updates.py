"""An update as the store may run it."""

from lark import Token, Tree

from qase_grammar import parse_update
from qase_grammar.tree import Node, child, children, kind
from qase_sparql.engine.answering.blocks import BlockRewriter
from qase_sparql.engine.answering.prediction import Prediction
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import QueryError
from qase_sparql.store.base import Call, Dataset
from qase_sparql.store.guess_graphs import PREDICTED_GRAPH, TYPE
from qase_sparql.store.updating.staging import Step, refuse_blank_nodes, staged_steps


def update_steps(plan: Plan, options: Options, state: EngineState, call: Call) -> tuple[list[Step], list[str]]:
    """With the notes on its predictions. The plan's tree is changed, so it must not be a cached one."""
    for operation in children(plan.tree, "change_data"):
        if kind(operation.children[1]) == "WHERE":
            _spell_out(operation)
    if call.dataset:
        _use_dataset(plan.tree, call.dataset)
    if not plan.predicts:
        return staged_steps(plan.tree), []
    _mark_as_guesses(_inserted_guesses(plan, options))
    notes: list[str] = []
    tree = BlockRewriter(plan, options, Prediction(state, plan, call, notes.append)).standard_tree()
    return staged_steps(tree, plan.fresh), notes


def _spell_out(delete_where: Node) -> None:
    """As DELETE { pattern } WHERE { pattern }, which can take USING."""
    delete, where, quads = delete_where.children
    assert isinstance(quads, Tree)
    refuse_blank_nodes(quads)
    delete_where.data, delete_where.children = "modify", [delete, quads, where, Tree("group", [*quads.children])]


def _use_dataset(tree: Node, dataset: Dataset) -> None:
    clauses = [f"USING <{iri}>" for iri in dataset.default_graphs]
    clauses += [f"USING NAMED <{iri}>" for iri in dataset.named_graphs]
    for operation in children(tree, "modify"):
        if child(operation, "using") or kind(operation.children[0]) == "WITH":
            raise QueryError("An update with USING or WITH cannot also take using-graph-uri or using-named-graph-uri.")
        operation.children.insert(-2, Tree("using", [Token("TEXT", " ".join(clauses))]))


def _inserted_guesses(plan: Plan, options: Options) -> Node:
    """The INSERT's template. A guess in the default graph would pass for a fact, and be evidence for more guesses."""
    if options.mode == "exact":
        raise QueryError("An exact update cannot use SERVICE qase:predict or qase:score(), which predict.")
    if options.mode == "certain" and plan.uses_score:
        raise QueryError("An update with mode=certain cannot use qase:score(), which predicts.")
    operations = [node for node in children(plan.tree) if node.data != "prologue"]
    verb, template, *_ = operations[0].children
    only_inserts = len(operations) == 1 and operations[0].data == "modify" and kind(verb) == "INSERT"
    if not only_inserts or not isinstance(template, Tree) or child(template, "triples"):
        raise QueryError(
            "An update that uses a prediction must be a single INSERT into a named graph: "
            "INSERT { GRAPH <name> { ... } } WHERE { ... }."
        )
    return template


def _mark_as_guesses(quads: Node) -> None:
    graphs = dict.fromkeys(str(part) for part in quads.children if kind(part) in ("IRI", "VARIABLE"))
    marks = (f"GRAPH {graph} {{ {graph} {TYPE} {PREDICTED_GRAPH} }}" for graph in graphs)
    marking = children(parse_update(f"INSERT {{ {' '.join(marks)} }} WHERE {{}}"), "modify")[0]
    quads.children[-1:-1] = children(marking, "quads")[0].children[1:-1]
