"""The value network: its inputs, its file, compiled inference, and the policies that play it."""
