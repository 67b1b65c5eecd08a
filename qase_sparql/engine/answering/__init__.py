"""Answering a query: stored rows from the store, predicted ones from the search, and their merge."""
