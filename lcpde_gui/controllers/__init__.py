"""Controllers: they run background jobs and update the state."""
