"""What a call may be asked to read."""

Source = str
"""The name of a table or a view."""
