"""From the files and in-memory graphs that a user names to a store in memory."""

from qase_sparql.store.sources.loader import LoadedSources, Sources, load, source_files

__all__ = ["LoadedSources", "Sources", "load", "source_files"]
