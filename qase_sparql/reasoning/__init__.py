"""What follows for certain from a graph's triples and its own axioms, and what contradicts them."""
