"""From logs to records, and from records to statistics, causes and a diagnosis."""
