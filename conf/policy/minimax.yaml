# Search that assumes the worst: an adversary picks the next disc and the reveals.
defaults: [/policy_kind@_here_: minimax, _self_]

adversary: scenario  # it picks among the stratified scenarios; disc: the next disc alone
depth: 3  # drops searched, the first included
strata: 5  # scenarios at every node
evaluator: fair  # values the boards at the end of the search
prune: true  # by alpha-beta, which changes the work and nothing else
