# The published "terminal rollout": depth-3 search, with two challengers played to the game's end.
# The fair leaf stands in for its phase leaf, and the tapes have this project's keys. The cap of
# 500 counts a rollout's moves and not the game's, which a policy never sees.
defaults: [/policy_kind@_here_: rollout, _self_]

base: {policy: fair, depth: 3}
continuation: {policy: fair, depth: 3}
tail: none
candidates: 3
shortlist: {policy: fair, depth: 1}
horizon: 500
stages:
  - {tapes: 2, switch: {rule: bound, confidence: 0.99, finished: true}}
  - {tapes: 4, switch: {rule: bound, confidence: 0.99, finished: true}}
tapes: 8
switch: {rule: bound, confidence: 0.99, finished: true}
