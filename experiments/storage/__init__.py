"""What a `results_dir` keeps: run folders, the game store, and the names that games go by."""
