"""The draws check: are these draws from the claimed law?"""
