"""`twinbayes new`: a project of the user's own, assembled from the zoo's source."""
