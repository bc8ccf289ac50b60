# Monte Carlo tree search with chance nodes: UCT, and then the most visited column.
defaults: [/policy_kind@_here_: mcts, _self_]

iterations: 130  # simulations; each adds at most one position to the tree
exploration: 1.4  # UCT's C, on values that run from 0 to 1 among a node's columns
horizon: 4  # moves from the root, in the tree and the playout together
strata: 14  # outcomes of a chance node
playout: {policy: fair, depth: 1, strata: 1}  # any policy, from a new leaf to the horizon; or none
playouts: 1  # playouts from each new leaf
evaluator: fair  # values the position where a simulation stops; none: points alone
death: null  # default: the evaluator's own death value, or 0 without one
salt: 0  # another salt imagines other futures
