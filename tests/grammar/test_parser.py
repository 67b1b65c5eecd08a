import pytest

from qase_grammar import SparqlError, parse_query, write
from qase_grammar.rules import broken_rules


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (
            "PREFIX : <http://e/#> ask { $x a :b\\.c }",
            "ask { ?x <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://e/#b.c> }",
        ),
        ("#CONSTRUCT\nASK { ?x <a:b> '''a\n\"b\\u0022''' }", 'ASK { ?x <a:b> "a\\n\\"b\\"" }'),
        (
            "BASE <tag://e/a/b> PREFIX : <#> ASK { <../c> :d ?x }",
            "BASE <tag://e/a/b> ASK { <tag://e/c> <tag://e/a/b#d> ?x }",
        ),
        ("ASK { FILTER(?a<?b&&?c>?d -1) }", "ASK { FILTER ( ?a < ?b && ?c > ?d -1 ) }"),
        ("PREFIX trueSERVICE: <a:> ASK { ?s ?p trueSERVICE:s {} }", "ASK { ?s ?p <a:s> { } }"),
        ("\ufeffASK { FILTER(CONCAT (TRUE)) }", "ASK { FILTER ( CONCAT( true ) ) }"),
    ],
)
def test_written_text_has_one_reading(text, written):
    assert write(parse_query(text)) == written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT ?x {\n ?x ?y }", r"Line 2, column 8: found '\}'; expected .*a variable or an IRI"),
        ("selct ?x {}", "Line 1, column 1: found 'selct'; expected ASK, BASE"),
        ("SELECT ?x { ?x a ?y", "column 20: the query ends too early"),
        ("", "Line 1, column 1: the query ends too early"),
        ('ASK { ?x ?y "open }', "column 13: this string is never closed"),
        ("ASK { ?x foaf:name ?y }", "column 10: the prefix 'foaf:' is not declared"),
        ("ASK { ?x <name> ?y }", "column 10: <name> is a relative IRI"),
        ("ASK { ?x <a:\\u003e> ?y }", "column 10: an IRI cannot hold '>'"),
        ('ASK { ?x ?y "\\q" }', r"column 13: \\q is not a valid escape"),
        ("SELECT * {} LIMIT 1.5", "column 13: expected a whole number"),
        ("ASK " + "{" * 5000 + "}" * 5000, "nested deeper than the limit"),
        ("ASK { FILTER(" + "STR(" * 1000 + "1" + ")" * 1001 + " }", "nested deeper than the limit"),
        ("ASK { FILTER(" + " + ".join("1" * 10_000) + ") }", "more than the limit"),
        ("ASK { FILTER(" + "+".join("1" * 10_000) + ") }", "more than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_their_place_and_cause(text, message):
    with pytest.raises(SparqlError, match=message):
        parse_query(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT ?x (COUNT(*) AS ?n) { ?x ?y ?z }", "column 8: ?x must be in GROUP BY"),
        ("SELECT * { ?x ?y ?z } GROUP BY ?x", "SELECT * cannot be used with GROUP BY"),
        ("SELECT ?x ?x {}", "column 11: ?x is selected twice"),
        ("SELECT (1 AS ?x) { ?x ?y ?z }", "column 14: ?x is already bound"),
        ("ASK { ?x ?y ?z BIND(1 AS ?z) }", "column 26: ?z is already bound"),
        ("ASK { VALUES (?x ?y) { (1) } }", "column 24: this row of VALUES should have 2 values"),
        ("ASK { _:a ?y ?z { _:a ?y ?z } }", "column 19: _:a is used in two separate patterns"),
        ("CONSTRUCT { ?x <a:b>* ?y } {}", "a template cannot hold a property path"),
    ],
)
def test_rules_beyond_the_grammar_find_their_place(text, message):
    assert message in str(next(broken_rules(parse_query(text))))
