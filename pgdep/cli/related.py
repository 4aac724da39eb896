"""Commands: tests across related tables."""
