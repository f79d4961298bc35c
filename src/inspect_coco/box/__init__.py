"""Drive one sandbox, of any provider, through Inspect's `exec` alone."""
