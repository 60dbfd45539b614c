"""From a file of transactions to a model: data sets, training, export and the backtest."""
