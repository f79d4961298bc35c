"""Pure statistics on counts and outcome sequences. Import from the modules themselves."""
