"""Training the value network: one learner and one loop, with several ways of making targets."""
