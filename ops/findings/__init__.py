"""What training, importing and the studies found, as sections for the terminal and for a page."""
