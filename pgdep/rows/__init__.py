"""A frozen dataclass for each kind of result row, in a module for each topic."""
