"""The learned PDEs."""
