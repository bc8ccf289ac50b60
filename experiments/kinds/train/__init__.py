"""`drop7 train`: its config, and the folder that a training writes."""
