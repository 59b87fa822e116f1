"""Small reinforcement learning policies. Training needs the `neural` extra; inference does not."""
