"""What answers are drawn from: one store, graph and model, with their indexes."""
