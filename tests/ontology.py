"""A small ontology of tools, with restrictions, categories and memberships that follow a pattern."""

import random

from tests.handmade import PREFIX, SCHEMA_PREFIXES

TOPICS = ("audio", "video", "image", "text", "map", "table", "mail", "chart")
PLATFORMS = ("Linux", "Windows", "macOS", 'Web, \\"any\\"')
TOOLS = 160


def restriction(tool, form="someValuesFrom"):
    return (
        f":tool{tool} rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :reads ; owl:{form} :{TOPICS[tool % 8]} ] ."
    )


def platform(tool):
    return f':tool{tool} :platform "{PLATFORMS[tool // 8 % 4]}" .'


def ontology(without=()):
    """A tool reads what its group does, and runs on its maker's platform. Members of a maker use its tools."""
    dice, lines = random.Random(0), [":reads owl:inverseOf :isReadBy ."]
    for tool in range(TOOLS):
        lines += [restriction(tool), platform(tool), f':tool{tool} rdfs:label "Tool {tool}" ; :size {tool % 3} .']
        lines.append(f":tool{tool} a owl:Class ; :group :group{tool % 8} ; :maker :maker{tool // 8} .")
        lines.append(f':tool{tool} :summary "Number {dice.random()} of the catalogue" .')
    for person in range(60):
        lines.append(f':person{person} rdfs:label "Person {person}" ; :trusts :maker{person % 20} .')
        lines.append(f"[] :member :person{person} ; :organisation :maker{person % 20} ; :since {2000 + person} .")
    return PREFIX + SCHEMA_PREFIXES + "\n" + "\n".join(line for line in lines if line not in without)
