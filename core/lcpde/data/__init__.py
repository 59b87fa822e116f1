"""Training data: discovery, pairing, checks, the validation split, degradations and patches."""
