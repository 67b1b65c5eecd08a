"""What follows from the text of a query and its options alone."""
