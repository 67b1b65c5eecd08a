"""Which graphs an update reads and writes, and how the default graph follows the sources' named graphs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.running import Server

BASE = "http://e.org/"
DATA = "DROP ALL ; INSERT DATA { :s :p :a, :b, :c GRAPH :g { :s :p :a, :x } GRAPH :h { :s :p :b } }"
BEFORE = {"a", "b", "c", "a g", "x g", "b h"}
G, H = {"using-graph-uri": BASE + "g"}, {"using-named-graph-uri": BASE + "h"}
SOURCE = "@prefix : <http://e.org/> . :s :p :a, :b . :g { :s :p :b, :c, :d } :h { :s :p :d, :e }"


def objects(server):
    return {quad.removeprefix("s p ") for quad in server.quads()}


@pytest.mark.parametrize(
    ("update", "dataset", "removed", "added"),
    [
        ("DELETE WHERE { ?s ?p ?o }", G, {"a"}, set()),
        ("DELETE WHERE { ?s ?p ?o }", H, set(), set()),
        ("DELETE WHERE { ?s ?p ?o }", {"using-graph-uri": [BASE + "g", BASE + "h"]}, {"a", "b"}, set()),
        ("DELETE WHERE { GRAPH ?g { ?s ?p ?o } }", H, {"b h"}, set()),
        ("DELETE WHERE { GRAPH :g { ?s ?p ?o } }", H, set(), set()),
        ("DELETE WHERE { GRAPH ?g { ?s ?p ?o } }", G, set(), set()),
        ("DELETE WHERE { ?s ?p ?o . GRAPH ?g { ?s ?p ?x } }", G | H, {"a", "b h"}, set()),
        ("INSERT DATA { :s :p :y } ; DELETE WHERE { ?s ?p ?o }", G, {"a"}, {"y"}),
        ("DELETE DATA { :s :p :c }", G, {"c"}, set()),
        ("DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }", G, {"a"}, set()),
        ("INSERT { ?s ?p ?o } WHERE { ?s ?p ?o }", G, set(), {"x"}),
        ("INSERT { ?s ?p ?g } WHERE { GRAPH ?g { ?s ?p ?o } }", H, set(), {"h"}),
        ("DELETE { ?s ?p ?o } USING :h WHERE { ?s ?p ?o }", {}, {"b"}, set()),
        ("DELETE { ?s ?p ?o } USING NAMED :h WHERE { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }", {}, {"b"}, set()),
        ("WITH :g DELETE { ?s ?p ?o } INSERT { ?s ?p :y } WHERE { ?s ?p ?o }", {}, {"a g", "x g"}, {"y g"}),
        ("WITH :g INSERT { ?s ?p ?o } USING :h WHERE { ?s ?p ?o }", {}, set(), {"b g"}),
        ("WITH :g INSERT { ?s ?p ?o } WHERE { GRAPH :h { ?s ?p ?o } }", {}, set(), {"b g"}),
        ("WITH :g DELETE { GRAPH :h { ?s ?p :b } } WHERE { ?s ?p :x }", {}, {"b h"}, set()),
    ],
)
def test_every_update_form_keeps_to_its_dataset(scratch, merging, update, dataset, removed, added):
    for server in (scratch, merging):
        server.update(DATA)
        reply = server.post("/update", data={"update": update, **dataset})
        assert reply.status_code == 204, reply.text
        assert objects(server) == BEFORE - removed | added


@pytest.fixture(scope="module")
def merging(small, tmp_path_factory):
    """A store that has had a source with a named graph, so that its updates run in steps."""
    folder = tmp_path_factory.mktemp("merging")
    (folder / "a.trig").write_text("@prefix : <http://e.org/> . :source { :s :p :o }")
    with Server(folder / "a.trig", *small[1:], "--store", folder / "store", "--allow-updates") as server:
        yield server


@pytest.mark.parametrize(
    "update",
    [
        "WITH :g DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }",
        "DELETE { ?s ?p ?o } USING :h WHERE { ?s ?p ?o }",
        "DELETE WHERE { ?s ?p [] }",
        "DELETE DATA { _:s :p :a }",
        "CLEAR ALL ; DROP GRAPH :none",
        "CLEAR ALL ; INSERT DATA { ?s :p :a }",
    ],
)
def test_a_refused_update_changes_nothing(scratch, merging, update):
    for server in (scratch, merging):
        server.update(DATA)
        assert server.post("/update", data={"update": update, **G}).status_code == 400
        assert objects(server) == BEFORE
        assert (server.update("INSERT DATA { :s :p :y }").status_code, objects(server)) == (204, BEFORE | {"y"})


@pytest.mark.parametrize("separator", [", ", " ; :p "])
def test_data_is_exempt_from_the_limit_on_parts_in_a_row(scratch, separator):
    triples = ":s :p " + separator.join(f":o{number}" for number in range(3000))
    assert scratch.update(f"DROP ALL ; INSERT DATA {{ {triples} }}").status_code == 204
    assert len(scratch.quads()) == 3000
    assert (scratch.update(f"DELETE DATA {{ {triples} }}").status_code, scratch.quads()) == (204, [])


class Reference:
    """Sets of objects by graph. The default graph is its own, and the copies that have not been deleted from it."""

    def __init__(self):
        self.named, self.own, self.copies = {"g": set("bcd"), "h": set("de"), "u": set()}, set("ab"), set("bcde")

    def get(self, graph):
        return set(self.named[graph]) if graph else self.own | self.copies

    def add(self, graph, values):
        (self.named[graph] if graph else self.own).update(values)
        self.copies |= values if graph in ("g", "h") else set()

    def remove(self, graph, values):
        for each in [self.named[graph]] if graph else [self.own, self.copies]:
            each -= values
        self.copies &= self.named["g"] | self.named["h"]

    def run(self, verb, graph, other, value):
        """Gives the same operation in SPARQL."""
        scope, name = (f"GRAPH :{graph} {{ :s :p %s }}", f"GRAPH :{graph}") if graph else (":s :p %s", "DEFAULT")
        if verb in ("INSERT", "DELETE"):
            (self.add if verb == "INSERT" else self.remove)(graph, {value})
            return f"{verb} DATA {{ {scope % f':{value}'} }}"
        if verb == "WHERE":
            self.remove(graph, self.get(graph))
            return f"DELETE WHERE {{ {scope % '?o'} }}"
        if verb == "DROP":
            self.remove(graph, self.get(graph))
            return f"DROP SILENT {name}"
        if verb == "VARIABLE":
            holders = [each for each in self.named if value in self.named[each]]
            for each in holders:
                self.remove(each, {value})
                self.add(each, {"f"})
            template = "GRAPH ?g { :s :p :%s }"
            return f"DELETE {{ {template % value} }} INSERT {{ {template % 'f'} }} WHERE {{ {template % value} }}"
        if graph != other:
            values = self.get(graph)
            self.remove(other, self.get(other) if verb != "ADD" else set())
            self.remove(graph, values if verb == "MOVE" else set())
            self.add(other, values)
        return f"{verb} SILENT {name} TO {f':{other}' if other else 'DEFAULT'}"


@pytest.fixture(scope="module")
def followed(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("followed")
    (folder / "a.trig").write_text(SOURCE)
    with Server(folder / "a.trig", *small[1:], "--store", folder / "store", "--allow-updates") as server:
        yield server


GRAPHS = st.sampled_from(["", "g", "h", "u"])
VERBS = st.sampled_from(["INSERT", "DELETE", "WHERE", "DROP", "VARIABLE", "ADD", "COPY", "MOVE"])


@settings(max_examples=120)
@given(st.lists(st.tuples(VERBS, GRAPHS, GRAPHS, st.sampled_from("abcdef")), min_size=1, max_size=5))
def test_the_default_graph_follows_the_sources_graphs_and_them_alone(followed, operations):
    reference = Reference()
    start = "DROP ALL ; INSERT DATA { :s :p :a, :b GRAPH :g { :s :p :b, :c, :d } GRAPH :h { :s :p :d, :e } }"
    keep = ["CREATE SILENT GRAPH :g", "CREATE SILENT GRAPH :h"]
    reply = followed.update(" ; ".join([start, *(reference.run(*operation) for operation in operations), *keep]))
    assert reply.status_code == 204, reply.text
    named = {f"{value} {graph}" for graph, values in reference.named.items() for value in values}
    assert objects(followed) == reference.get("") | named


def test_following_lasts_over_restarts_and_merging_can_be_switched(small, tmp_path):
    (source := tmp_path / "a.trig").write_text(SOURCE)
    store = [*small[1:], "--store", tmp_path / "store", "--allow-updates"]

    def default_after(options, *updates):
        with Server(*store, *options) as server:
            assert all(server.update(update).status_code == 204 for update in updates)
            return "".join(sorted(each for each in objects(server) if len(each) == 1))

    assert default_after([source], "DELETE DATA { :s :p :e }", "INSERT DATA { GRAPH :u { :s :p :x } }") == "abcd"
    assert default_after([source, "--no-merge-graphs"]) == "ab"
    assert default_after([], "INSERT DATA { GRAPH :h { :s :p :f } }") == "ab"
    assert default_after(["--merge-graphs"]) == "abcdf"
    assert default_after([], "DROP GRAPH :g", "INSERT DATA { GRAPH :g { :s :p :y } }") == "abdf"
    with Server(*store) as server:
        server.update("INSERT { GRAPH :h { :s :q [ :p ?o ] } } WHERE { GRAPH :u { :s :p ?o } }")
        assert len(server.rows("SELECT * { :s :q ?b GRAPH :h { ?b :p :x } }", "/sparql")) == 1
        server.update("CLEAR NAMED")
        assert objects(server) == {"a", "b"}
