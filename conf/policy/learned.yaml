# The newest shipped value network, played one move deep.
alias: learned_v1
