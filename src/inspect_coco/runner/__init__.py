"""From tasks to epochs in sandboxes, and from epochs to Inspect logs."""
