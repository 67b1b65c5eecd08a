"""A `--store` folder: the data on disk, with a record of where it came from."""
