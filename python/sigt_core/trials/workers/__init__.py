"""The pools that a `Runner` starts: this process, worker processes, or a Dask cluster."""
