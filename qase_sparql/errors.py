"""Errors whose message is meant for the user, as it stands."""


class QaseError(Exception):
    """Something that the user can put right."""


class SourceError(QaseError):
    """An RDF source is missing or cannot be read."""


class ModelError(QaseError):
    """A model file cannot be read or written."""


class QueryError(QaseError):
    """A query is not valid SPARQL, or asks for something that is refused."""


class OptionError(QaseError, ValueError):
    """An option has a value that it cannot take."""


class QueryTimeoutError(QaseError):
    """A query ran past its time, or its client left."""


class StoreError(QaseError):
    """The store failed on a valid query."""


class WriteError(StoreError):
    """A file cannot be written, as on a full disk."""


class TooCostlyError(QaseError):
    """A query passed a limit of memory or size, or crashed the store."""


class UpstreamError(QaseError):
    """Another endpoint failed, or gave less than was asked for."""


class NotReadyError(QaseError):
    """A request needs a model that is still being trained."""
