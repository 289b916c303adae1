"""Infrared-visible fusion: the task, its data sets and its suites."""
