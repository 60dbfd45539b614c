"""A live, read-only page of the books: `watch` follows Kafka, `view` shapes it, and `server` serves it."""
