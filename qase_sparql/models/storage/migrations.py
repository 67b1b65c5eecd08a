"""Model files of formats 1 and 2, rewritten as format 3 while they are read. Nothing else knows of them.

The names and positions here are those of the time, and must not follow the rest of the code.
"""

from typing import Any

import numpy as np

_SOURCES = ("embedding", "path_rules", "constant_rules", "slot_statistics", "name_overlap")
# The adapter read these from the subject's end, and then again from the object's.
_FEATURES = """
    embedding.score embedding.over_all embedding.over_unstored embedding.over_stored_mean embedding.over_best
    embedding.over_runner_up embedding.share_of_all embedding.share_of_unstored
    path_rules.best path_rules.combined path_rules.best_if_filled path_rules.best_by_share path_rules.best_by_repeats
    path_rules.best_from_text path_rules.best_from_links
    constant_rules.best constant_rules.combined constant_rules.best_if_filled constant_rules.best_by_support
    path_rules.log_best constant_rules.log_best path_rules.log_doubt constant_rules.log_doubt
    path_rules.below_slots_best constant_rules.below_slots_best
    slot_statistics.log_size slot_statistics.is_empty slot_statistics.one_more slot_statistics.log_degree
    slot_statistics.most_usual slot_statistics.least_usual slot_statistics.mean_usual slot_statistics.log_unusual
    name_overlap.share slot_statistics.is_linked
"""


def migrated(old: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """These files hold no path rules. A source without rules mines them when it is first loaded, as they did."""
    sources = {name: {"version": 1, "settings": {}} for name in _SOURCES}
    sources["path_rules"]["settings"] = {"predicates": old["predicates"], "cues": old.pop("cues")}
    adapter = {
        "kind": "affine" if "adapter.constant" in arrays else "widened",
        "columns": [f"{end}.{name}" for end in ("subject", "object") for name in _FEATURES.split()],
        "outputs": ["singly", "with_slot"],
        "unseeing_members": 0,
    }
    is_trained = any(name.startswith("adapter.") for name in arrays)
    metadata = {
        "effort": 1,  # format 1 knew only the full effort
        **old,
        "sources": sources if is_trained else {},
        "adapter": adapter if is_trained else None,
        "newcomer_adapter": None,
        "cones": old["cones"] and {"design": old["cones"], "version": 1},
    }
    arrays["evidence.path_rules.mentions"] = arrays.pop("table.mentions")
    arrays["calibration.confidence_scale"] = arrays.pop("calibration.thinning")
    arrays["calibration.kind_ratios"], arrays["calibration.random_loss"] = np.zeros(2), np.zeros(1)
    arrays["calibration.ceilings"] = np.array([0.7, np.inf])
    arrays["table.reasons"] = _reasons(arrays["table.reasons"], len(old["predicates"]))
    return metadata, arrays


def _reasons(old: np.ndarray, predicate_count: int) -> np.ndarray:
    head, support, cases, is_path, value = old[:, :5].T
    steps, first_mention = old[:, 5:], 2 * predicate_count
    steps = np.where((is_path[:, None] == 1) & (steps >= first_mention), first_mention - steps - 2, steps)
    source = np.where(is_path == 1, _SOURCES.index("path_rules"), _SOURCES.index("constant_rules"))
    unused = np.full(len(old), -1)
    new = np.column_stack([source, head, value, unused, steps, support, cases, unused])
    new[support < 0.05 * np.maximum(cases, 1)] = -1  # no rule, or one too weak to be given as a reason
    return new
