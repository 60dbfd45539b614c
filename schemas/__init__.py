"""The contracts: messages, costs, column map, model manifest and report."""
