"""Charts and heatmaps as data, which the window draws and `export` writes to files."""
