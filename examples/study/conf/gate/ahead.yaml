# A screen, and no proof: the candidate's mean score is the higher one.
name: ahead
conditions: [paired.score_diff > 0]
