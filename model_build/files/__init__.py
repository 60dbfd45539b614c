"""Files as people save them: reading tables in, and writing results out."""
