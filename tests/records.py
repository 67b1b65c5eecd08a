"""A catalogue of records with over 2,000 predicted links, whose scores are set by hand."""

from tests.handmade import PREFIX, SCHEMA_PREFIXES, model_with, store_of

SONGS = 1200
JAPANESE, HEBREW, REVERSING = "とても長い日本語の名前がここに続いていきます", "שלום עולם (2)", "left\u202eright"
GRAPH = (
    " ".join(f":song{n} :length {n} ; :P86 :Q{n % 2} ." for n in range(SONGS))
    + f""" :song0 :producer :ada . :album :track :song0 . :ada a :Producer ; rdfs:label "Ada", "Adelheid"@de .
    :bob rdfs:label "Bob Builder" . :P86 rdfs:label "composer" . :Q0 rdfs:label "{JAPANESE}" .
    :Q1 rdfs:label "{HEBREW}" . :Q2 rdfs:label "{REVERSING}" . :Q2 :knows :bob .
    :bob2 rdfs:label "Bob Builder" . :ada owl:differentFrom :ada2 ; owl:sameAs :ada2 ."""
)
PREDICTED = (
    {f"song{n} producer bob": 0.9 - n / 10_000 for n in range(1, SONGS)}
    | {f"album track song{n}": 0.7 - n / 10_000 for n in range(1, SONGS)}
    | {f"Q{n} knows song0": 0.96 - n / 100 for n in range(3)}
    | {"song1 P86 Q0": 0.93}
)
TOTAL = len(PREDICTED)


def write_records(folder):
    """Gives the arguments with which a command reads them."""
    (source := folder / "records.ttl").write_text(PREFIX + SCHEMA_PREFIXES + GRAPH)
    model_with(store_of(SCHEMA_PREFIXES + GRAPH), PREDICTED).save(folder / "records.qase")
    return source, "--model", folder / "records.qase"
