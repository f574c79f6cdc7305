"""Plans the fits of an experiment, runs them in worker processes and stores them."""
