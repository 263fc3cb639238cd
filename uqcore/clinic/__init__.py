"""A clinic's day: the worklist, the decision log, refitting and reports."""
