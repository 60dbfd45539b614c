"""What an operator runs: the command line, the local broker, replays, reports and benchmarks."""
