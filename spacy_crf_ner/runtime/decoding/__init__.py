"""From scores to spans and their probabilities. Nothing here knows a Doc."""
