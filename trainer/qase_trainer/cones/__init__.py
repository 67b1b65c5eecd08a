"""Training QASE cones."""
