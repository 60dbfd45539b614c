"""The worker: a pure core, a Kafka layer, and the Faust app that joins them."""
