"""Two sets of 50 slips, written by a language model that was not shown what the check can name."""
