"""Other forms of the textbook models: quicker on large inputs, and defined on singular ones."""
