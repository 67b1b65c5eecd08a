"""Lists for a curator: suggestions, gaps, and first queries to try."""
