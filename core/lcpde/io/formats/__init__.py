"""One module for each file format, imported on first use by `lcpde.io.registry`."""
