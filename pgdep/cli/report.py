"""Commands: the HTML report."""
