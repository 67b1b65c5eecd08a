"""The five answer options, which mean the same in every interface."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from qase_sparql.errors import OptionError
from qase_sparql.models.report import DEFAULT_MIN_SCORE

Mode = Literal["hybrid", "fallback", "predicted", "certain", "exact"]
Method = Literal["auto", "cqd-a", "qase"]
MinScore = float | Literal["auto"]

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_EXPECTED = {
    "mode": "hybrid, fallback, predicted, certain or exact",
    "min_score": "a number from 0 to 1, or auto",
    "top_k": "a whole number, 0 or more",
    "method": "auto, cqd-a or qase",
    "explain": "true or false",
}
OPTION_NAMES = tuple(_EXPECTED)


@dataclass(frozen=True)
class Options:
    """The options of one request."""

    mode: Mode = "hybrid"
    min_score: MinScore = DEFAULT_MIN_SCORE
    top_k: int = 1000
    method: Method = "auto"
    explain: bool = False

    @property
    def may_guess(self) -> bool:
        return self.mode not in ("certain", "exact")

    @property
    def is_wide(self) -> bool:
        """Whether a step of the search may reach a great many entities."""
        return self.may_guess and (self.min_score == "auto" or self.min_score < 0.05 or self.method == "qase")

    def updated(self, values: Mapping[str, object]) -> Options:
        """With these values, each given as itself or as text. None keeps the present value."""
        changes = {name: _read(name, value) for name, value in values.items() if value is not None}
        return replace(self, **changes) if changes else self


def _read(name: str, value: object) -> Any:
    text = str(value).strip().lower()
    try:
        if name == "min_score" and (text == "auto" or 0 <= float(text) <= 1):
            return text if text == "auto" else float(text)
        if name == "top_k" and int(text) >= 0:
            return int(text)
        if (name == "mode" and text in get_args(Mode)) or (name == "method" and text in get_args(Method)):
            return text
        if name == "explain":
            return _TRUTH[text]
    except ValueError, KeyError:
        pass
    raise OptionError(f"{name} must be {_EXPECTED[name]}, not {str(value)[:40]!r}.")
