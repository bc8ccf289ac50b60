"""Shows single games and decisions, for `drop7 explain`, `replay` and `play`.

`choices` loads a policy and asks it about positions, and `explanation` puts a choice into words.
`explain` and `replay` build on those two, as does the game: in the `terminal`, or in a browser
through the three `web_` modules.
"""
