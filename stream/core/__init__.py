"""A batch in; decisions and state changes out. No Kafka, no event loop and no clock."""
