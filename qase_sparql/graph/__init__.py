"""The default graph as integer arrays, which is what the models work on."""
