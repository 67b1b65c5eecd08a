"""A generated thesaurus, in which a term's name tells where it belongs."""

import random

from tests.handmade import BASE

PREFIXES = f"""@prefix : <{BASE}> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
"""
BROADER = "<http://www.w3.org/2004/02/skos/core#broader>"
QUICK = {"effort": 0.3, "embedding": {"folds": 2, "rank": 16, "epochs": 4}}
_dice = random.Random(0)


def _words(count, letters):
    return ["".join(_dice.choices(letters, k=6)) for _ in range(count)]


# Half of the names are in another script.
HEADS, QUALIFIERS = (
    _words(15, "abcdefghiklmnoprstu") + _words(15, "абвгдежзиклмнопрсту"),
    _words(60, "aeioubdfgklmnprst"),
)


def term(number, name, is_xl=False):
    label = f'xl:prefLabel [ xl:literalForm "{name}" ]' if is_xl else f'skos:prefLabel "{name}"'
    return f":t{number} a skos:Concept ; {label} .\n"


def placed(number, head):
    return (
        f":t{number} skos:broader :t{100 + head} ; skos:inScheme :scheme . :t{100 + head} skos:narrower :t{number} .\n"
    )


def thesaurus(children=12, is_xl=False):
    """Term t(100 + h) is named by head h, and its children by a qualifier and that head."""
    lines = [PREFIXES]
    for head, name in enumerate(HEADS):
        lines += [term(100 + head, name, is_xl), f":t{100 + head} skos:inScheme :scheme .\n"]
        for place, qualifier in enumerate(random.Random(head).sample(QUALIFIERS, 20)[:children]):
            number = 1000 + 100 * place + head
            lines += [term(number, f"{qualifier} {name}", is_xl), placed(number, head)]
    return "".join(lines)
