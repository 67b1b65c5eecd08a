"""The page on a model, drawn from the figures in its file."""
