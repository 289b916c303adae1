"""Run methods over a data set: plan, workers, store, results."""
