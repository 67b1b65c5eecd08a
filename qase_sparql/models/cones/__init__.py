"""QASE: a graph network turns a query into cones, and the entities inside them are its answers."""
