"""Reading unlabelled text."""
