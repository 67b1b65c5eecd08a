"""The graph's literals as words, names and mentions."""
