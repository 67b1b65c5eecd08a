"""Random small graphs and queries, and their answers by naive enumeration of derivations.

A query is a list of tuples, such as ("link", "?a", "p", ":e1") or ("minus", [...]).
A derivation is (bindings, the predicted links that it assumes, the product of its negation factors).
"""

import math
from itertools import product

ENTITIES = [f":e{number}" for number in range(5)]
VARIABLES = ["?a", "?b", "?c", "?d"]
PREDICATES = ["p", "q", "r"]
NAMES = ['"x"', '"y"', '"z"']


def random_graph(dice):
    nodes = [*ENTITIES, "_:n"]
    stored = {(dice.choice(nodes), dice.choice(PREDICATES), dice.choice(nodes)) for _ in range(14)}
    stored |= {(entity, "name", dice.choice(NAMES)) for entity in nodes for _ in range(dice.randint(1, 2))}
    stored |= {(dice.choice(ENTITIES), predicate, dice.choice(ENTITIES)) for predicate in PREDICATES}
    stored.add((dice.choice(ENTITIES), "r", dice.choice(NAMES)))  # a predicate with links and literals
    missing = [link for link in product(ENTITIES, PREDICATES, ENTITIES) if link not in stored]
    return sorted(stored), {link: dice.randint(30, 98) / 100 for link in dice.sample(missing, 14)}


def random_link(dice):
    def term():
        return dice.choice(VARIABLES if dice.random() < 0.8 else ENTITIES)

    return ("link", term(), dice.choice(PREDICATES), term())


def random_links(dice, most):
    return [random_link(dice) for _ in range(dice.randint(1, most))]


def random_group(dice, depth=0):
    group = random_links(dice, 2)
    for _ in range(dice.randint(0, 3 - depth)):
        group.insert(dice.randint(0, len(group)), random_element(dice, depth))
    if not depth and dice.random() < 0.1:
        group.insert(0, ("bind", dice.choice(ENTITIES), dice.choice(VARIABLES)))
    return group


def random_element(dice, depth):
    variable, other = dice.sample(VARIABLES, 2)
    kinds = ["link", "path", "name", "named", "differ", "not", "is", "values", "name filter", "optional"]
    match dice.choice(kinds + ["union", "union", "minus", "minus", "not exists", "not exists", "nest"] * (depth < 2)):
        case "link":
            return random_link(dice)
        case "path":
            return ("path", variable, *dice.sample(PREDICATES, 3), other)
        case "name":
            return ("stored", variable, "name", "?n")
        case "named":
            return ("stored", variable, "name", dice.choice(NAMES))
        case "differ":
            return ("differ", variable, other)
        case "not":
            return ("differ", variable, dice.choice(ENTITIES))
        case "is":
            return ("same", variable, dice.choice(ENTITIES))
        case "values":
            return ("values", variable, dice.sample([*ENTITIES, ":unknown", "UNDEF"], 3))
        case "name filter":
            return ("union", [[("stored", variable, "name", "?n"), ("differ", "?n", dice.choice(NAMES))]])
        case "optional":
            return ("optional", random_links(dice, 1))
        case "union":
            return ("union", [random_group(dice, depth + 1) for _ in range(2)])
        case "nest":
            return ("union", [random_group(dice, depth + 1)])
        case negation:
            extra = [random_element(dice, 2)] if dice.random() < 0.4 else []
            return (negation, random_links(dice, 2) + extra)


def written(group):
    return "{ " + " ".join(map(written_element, group)) + " }"


def written_element(element):
    match element:
        case ("link" | "stored", subject, predicate, value):
            return f"{subject} :{predicate} {value} ."
        case ("path", start, first, second, third, end):
            return f"{start} :{first}/^:{second}|:{third} {end} ."
        case ("differ" | "same" as kind, left, right):
            return f"FILTER({left} {'=' if kind == 'same' else '!='} {right})"
        case ("values", variable, terms):
            return f"VALUES {variable} {{ {' '.join(terms)} }}"
        case ("bind", term, variable):
            return f"BIND({term} AS {variable})"
        case ("union", arms):
            return " UNION ".join(map(written, arms))
        case (keyword, group):
            return f"{'FILTER ' * (keyword == 'not exists')}{keyword.upper()} {written(group)}"


def compatible(left, right):
    return all(right.get(name, term) == term for name, term in left.items())


def join(left, right):
    return [(a | b, x | y, f * g) for a, x, f in left for b, y, g in right if compatible(a, b)]


class Reference:
    def __init__(self, stored, predicted):
        self.stored, self.predicted = stored, predicted

    def score(self, derivation):
        return math.prod(self.predicted[link] for link in derivation[1]) * derivation[2]

    def match(self, subject, predicate, value, predicts):
        found = []
        for link in [*self.stored, *(self.predicted if predicts else ())]:
            bindings = {}
            ends = zip((subject, value), link[::2], strict=True)
            if link[1] == predicate and all(
                (bindings.setdefault(term, node) if term[0] == "?" else term) == node for term, node in ends
            ):
                found.append((bindings, frozenset([link] if link in self.predicted else []), 1))
        return found

    def evaluate(self, group, predicts=True, given=None):
        solutions = [(given or {}, frozenset(), 1)]
        for element in group:
            solutions = self.extend(solutions, element, predicts, given)
        for element in group:
            solutions = self.filter(solutions, element, predicts)
        return solutions

    def extend(self, solutions, element, predicts, given):
        match element:
            case ("link" | "stored" as kind, *pattern):
                return join(solutions, self.match(*pattern, predicts and kind == "link"))
            case ("path", start, first, second, third, end):
                steps = join(
                    self.match(start, first, "?middle", predicts), self.match(end, second, "?middle", predicts)
                )
                steps = [({start: bound[start], end: bound[end]}, links, 1) for bound, links, _ in steps]
                return join(solutions, steps + self.match(start, third, end, predicts))
            case ("values", variable, terms):
                return join(
                    solutions, [({} if term == "UNDEF" else {variable: term}, frozenset(), 1) for term in terms]
                )
            case ("bind", term, variable):
                return join(solutions, [({variable: term}, frozenset(), 1)])
            case ("union", arms):
                return join(solutions, [found for arm in arms for found in self.evaluate(arm, predicts, given)])
            case ("optional", group):
                right = self.evaluate(group, False)
                return [found for left in solutions for found in join([left], right) or [left]]
            case ("minus", group):
                right = self.evaluate(group, predicts)
                return self.negate(
                    solutions,
                    lambda left: [
                        found for found in right if left.keys() & found[0].keys() and compatible(left, found[0])
                    ],
                )
        return solutions

    def filter(self, solutions, element, predicts):
        match element:
            case ("differ" | "same" as kind, *terms):
                pairs = ([found[0].get(term) if term[0] == "?" else term for term in terms] for found in solutions)
                return [
                    found
                    for found, (left, right) in zip(solutions, pairs, strict=True)
                    if left and right and (left == right) == (kind == "same")
                ]
            case ("not exists", group):
                return self.negate(solutions, lambda left: self.evaluate(group, predicts, left))
        return solutions

    def negate(self, solutions, matches):
        factors = (1 - max(map(self.score, matches(bindings)), default=0) for bindings, _, _ in solutions)
        return [
            (bindings, links, old * new) for (bindings, links, old), new in zip(solutions, factors, strict=True) if new
        ]

    def stored_rows(self, group, columns):
        return [tuple(map(bindings.get, columns)) for bindings, _, _ in self.evaluate(group, False)]

    def predicted_rows(self, group, columns, min_score):
        stored, best = set(self.stored_rows(group, columns)), {}
        for derivation in self.evaluate(group):
            row = tuple(map(derivation[0].get, columns))
            if derivation[1] and row not in stored and self.score(derivation) >= min_score:
                best[row] = max(best.get(row, 0), self.score(derivation))
        return best
