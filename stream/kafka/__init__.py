"""The batch reader, the transactional writer, and every private Faust or aiokafka name that we use."""
