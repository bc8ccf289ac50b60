# The first experiment, with the cautious policy and a longer horizon.
defaults:
  - first
  - override /policy@candidate: cautious
  - _self_

name: ${candidate} to horizon ${candidate.horizon}
candidate: {horizon: 4}
