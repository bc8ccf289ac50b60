"""How well values order the columns of positions, against labels."""

import numpy as np


def ranking_scores(values: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Score how well `values` rank columns against `labels`, by three measures.

    Both are [position, column], with NaN for a full column.

    top1      share of positions whose first choice has the best label, ties included
    pairwise  share of pairs with different labels that are ordered rightly; a tie earns a half
    regret    mean of (best label - chosen label) / (best - worst), 0 where all labels are equal
    """
    chosen = labels[np.arange(len(labels)), np.nanargmax(values, axis=1)]
    best, worst = np.nanmax(labels, axis=1), np.nanmin(labels, axis=1)
    ordered = labels[:, :, None] > labels[:, None, :]
    agreement = np.sign(values[:, :, None] - values[:, None, :])[ordered]
    return {
        "top1": float(np.mean(chosen == best)),
        "pairwise": float(0.5 + agreement.sum() / max(2 * len(agreement), 1)),
        "regret": float(np.mean((best - chosen) / np.where(best > worst, best - worst, 1))),
    }
