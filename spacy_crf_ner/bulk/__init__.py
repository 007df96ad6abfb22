"""Running a pipeline over unlabelled text of any size: `annotate` and `suggest`."""
