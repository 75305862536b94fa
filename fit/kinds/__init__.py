"""The kinds of fit: in each file, a function that takes the keywords and a class that fits."""
