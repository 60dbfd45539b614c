"""The two papers, run as they were written, on any data set."""
