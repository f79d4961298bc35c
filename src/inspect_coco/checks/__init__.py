checks_before_run = None
