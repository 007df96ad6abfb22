"""`suggest`: choosing the texts to label next."""
