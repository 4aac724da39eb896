"""A generated shop with planted dependencies, and a tour of what pgdep finds in it."""
