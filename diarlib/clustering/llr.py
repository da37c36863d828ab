"""From a projection to a log-likelihood ratio (LLR) of two speakers (Aronowitz, §3.3)."""

import numpy as np

from diarlib.models.logistic import sigmoid
from diarlib.types import Array

EPSILON = 1e-9  # avoids a division by zero for a speaker with no superframes


def compute_llrs(p: Array, a: float, b: float = 0.0) -> Array:
    """Return log Pr(c | speaker 1) / Pr(c | speaker 2), from p ≈ a·LLR + b (Eq. 8)."""
    return (p - b) / a


def estimate_calibration(p: Array, *, iterations: int = 30) -> tuple[float, float]:
    """Estimate a and b of Eq. 8 by EM, as the end of §3.3 suggests.

    The projections, shape (n,), are modelled by two Gaussians of one variance ρ², with means
    m₁ and m₂ and weights α and 1 − α. EM starts from the paper's split at b = 0.
    """
    p = p.astype(float)
    gamma1 = (p > 0).astype(float)  # Pr(speaker 1 | p_i)
    for _ in range(iterations):
        gamma2 = 1 - gamma1
        n1, n2 = gamma1.sum() + EPSILON, gamma2.sum() + EPSILON
        m1, m2 = gamma1 @ p / n1, gamma2 @ p / n2
        rho2 = (gamma1 @ (p - m1) ** 2 + gamma2 @ (p - m2) ** 2) / len(p)
        a, b = (rho2 + EPSILON) / (m1 - m2 + EPSILON), (m1 + m2) / 2
        gamma1 = sigmoid(compute_llrs(p, a, b) + np.log(n1 / n2))
    return float(a), float(b)
