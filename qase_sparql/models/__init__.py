"""What is learned from a graph, and the file that keeps it."""
