# Figures from keshavsaharia/drop7-bench. Its single games were not published.
claim: Fair D4 averages 308,295.578 over 64 games
figures:
  candidate.games: 64
  candidate.mean_score: 308295.578
  candidate.mean_moves: 90.031
  candidate.censored: 0
