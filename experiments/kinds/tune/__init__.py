"""Searches for a policy's best settings within a CPU budget, for `drop7 tune`.

settings    what was asked for
space       the values that each tuned setting can take
proposals   Optuna, which proposes the next trials
measures    what trials are compared on: judged decisions, or games
study       races the trials, and spends the budget
tune        takes the command from start to end, and keeps its folder
page        draws the result
"""
