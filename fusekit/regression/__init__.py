"""Hold a run's scores against earlier ones."""
