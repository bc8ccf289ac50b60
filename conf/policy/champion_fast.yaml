# The strongest policy within 5 ms a move.
alias: champion_fast_v2
