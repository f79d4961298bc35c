"""Empty, so that Python does not run a file of this name that the agent wrote."""
