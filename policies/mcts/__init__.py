"""Monte Carlo tree search with chance nodes."""
