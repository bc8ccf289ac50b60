# The newest shipped value network.
alias: learned_v1
