"""Running an update on a store on disk, so that the default graph follows the named graphs of the sources."""
