"""From a query to its stored and predicted rows."""
