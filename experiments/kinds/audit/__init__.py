"""Judges a policy's decisions in place of its games, for `drop7 audit`.

settings    what was asked for
sample      draws positions from a player's games
oracles     what a worker computes: a policy's choices, and the judge's values
answers     stores those, and has the workers compute the missing ones
laboratory  joins the three, into the decisions of each variant
figures     turns decisions into gain, regret and the rest
worst       has the decisions that look worst judged again
audit       takes the command from start to end, and saves its folder
page        draws the result
"""
