"""The archive: its files, and all that is read from them. It knows nothing of Kafka."""
