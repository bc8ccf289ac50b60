# The first shipped value network. learned_v2 is stronger.
alias: learned_v1
