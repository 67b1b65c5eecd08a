"""From a candidate link's features to its score, and the table of scored links."""
