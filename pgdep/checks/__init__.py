"""Checks for continuous integration: a file of rules and drift bounds, and their outcomes."""
