# Monte Carlo tree search with chance nodes: UCT, and then the most visited column.
defaults: [/policy_kind@_here_: mcts, _self_]

iterations: 400  # each adds at most one position to the tree
exploration: 1.4  # UCT's C, on values that run from 0 to 1 among a node's columns
horizon: 3  # moves from the root, in the tree and the playout together
strata: 7  # outcomes of a chance node
playout: none  # any policy, to play from a new leaf to the horizon
playouts: 1  # from each new leaf
evaluator: fair  # values the position where a simulation stops; none: points alone
death: null  # default: the evaluator's own death value, or 0 without one
salt: 0  # another salt imagines other futures
