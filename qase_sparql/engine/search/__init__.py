"""Finding the predicted solutions of a query's computation graph, by CQD-A's search or by the cones."""
