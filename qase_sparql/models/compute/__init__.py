"""Where and how hard the numeric work runs, and the embedding that it shares."""
