"""`twinbayes fit`: from a user's table to a verified answer. docs/own-data.md is the manual."""
