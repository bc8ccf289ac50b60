# The strongest policy within 100 ms a move.
alias: champion_v2
