"""`annotate`: running a model over unlabelled text of any size, in parts."""
