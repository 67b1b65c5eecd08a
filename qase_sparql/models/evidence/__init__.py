"""What a graph says for and against the links that it lacks."""
