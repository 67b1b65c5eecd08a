"""Training the link scorer, one file for each stage."""
