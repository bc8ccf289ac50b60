"""The rollout policy: try each column on shared imagined futures, and compare."""
