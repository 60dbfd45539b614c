"""Keeps an archive up with Kafka, and reconciles late labels against it."""
