"""Keeping users' text from steering a terminal or a spreadsheet."""

import re

_STEERING = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_IN_A_LINE = re.compile(f"[\t\n\r{_STEERING}]")
_IN_A_FILE = re.compile(f"[{_STEERING}]")
_CSV_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"|[^,\r\n]+')
_IN_A_CELL = re.compile(f"[{_STEERING}]|\r(?!\n)")
_FORMULA = re.compile(r"\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _spelled_out(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def harmless(text: str) -> str:
    """One line for people, with control characters spelled out."""
    return _IN_A_LINE.sub(_spelled_out, text)


def escaped(text: str) -> str:
    """JSON, TSV or Turtle with the same meaning, and no control character."""
    return _IN_A_FILE.sub(lambda found: f"\\u{ord(found[0]):04X}", text)


def escaped_in_xml(text: str) -> str:
    return _IN_A_FILE.sub(lambda found: f"&#{ord(found[0])};", text)


def as_spreadsheet_text(csv: str) -> str:
    """With an apostrophe before each cell that would be run as a formula."""

    def as_text(found: re.Match[str]) -> str:
        quote, cell = ('"', found[0][1:]) if found[0].startswith('"') else ("", found[0])
        is_formula = bool(_FORMULA.match(cell)) and not _NUMBER.fullmatch(cell)
        return quote + "'" * is_formula + _IN_A_CELL.sub(_spelled_out, cell)

    return _CSV_CELL.sub(as_text, csv)
