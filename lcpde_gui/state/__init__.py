"""The state of the window, without widgets. Only the GUI thread modifies it."""
