"""The verdicts that people give on links, and what they teach about the other scores."""
