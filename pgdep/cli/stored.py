"""Commands: stored results, for BI tools."""
