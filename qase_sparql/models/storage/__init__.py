"""The model file, as metadata and arrays."""
