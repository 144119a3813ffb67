"""Rounding and formatting numbers on the safe side: upper limits up, and confidences down."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import mpmath

# A private context, so that setting the precision does not affect a user's own use of mpmath.
mp = mpmath.mp.clone()
mp.dps = 30


def float_above(value: Any) -> float:
    """Return the next float above `value`, or inf if it is too large for a float.

    The step up also covers mpmath's own rounding error.
    """
    return math.nextafter(float(value), math.inf)


def limit_text(share: float) -> str:
    """Return an upper limit in percent, rounded up to one decimal, or to two digits under 1%."""
    # Keep 15 digits, since a ratio of whole counts may have been rounded up to the next float.
    percent = Context(prec=15).create_decimal(repr(share)) * 100
    if percent < 1:
        return f"{Context(prec=2, rounding=ROUND_CEILING).plus(percent).normalize():f}%"
    return f"{percent.quantize(Decimal('0.1'), ROUND_CEILING)}%"


def share_text(share: float) -> str:
    """Return a measured share in percent, with one decimal, or with two digits under 0.1%."""
    return f"{share:.1%}" if share >= 0.001 or not share else f"{100 * share:.2g}%"


def confidence_text(delta: float) -> str:
    """Return the confidence 1 − δ in percent, rounded down."""
    exact = Context(prec=24, rounding=ROUND_FLOOR)
    percent = exact.multiply(exact.subtract(1, Decimal(repr(delta))), 100)
    return f"{percent.quantize(Decimal('1e-10'), ROUND_FLOOR).normalize():f}%"


def _three_digits(log10: float, upward: bool) -> tuple[int, int]:
    """Return the three leading digits (100 to 999) and the decimal exponent of 10 ** `log10`."""
    exponent = math.floor(log10)
    scaled = 10 ** (log10 - exponent + 2)
    digits = math.ceil(scaled) if upward else round(scaled)
    return (100, exponent + 1) if digits >= 1000 else (digits, exponent)


def power_text(log10: float | None, upward: bool = True, pattern: str = "{}e{}") -> str:
    """Return 10 ** `log10` as text with three significant digits, rounded up if `upward`.

    The number may be too large for a float. None stands for 0.
    """
    if log10 is None or log10 == -math.inf:
        return "0"
    digits, exponent = _three_digits(log10, upward)
    if -4 <= exponent < 4:
        return f"{Decimal(digits).scaleb(exponent - 2):f}"
    return pattern.format(f"{digits / 100:.2f}", exponent)


def power_latex(log10: float) -> str:
    """Return 10 ** `log10` as LaTeX, rounded up to three significant digits."""
    return power_text(log10, pattern=r"${} \cdot 10^{{{}}}$")


def floor_text(value: float, step: str = "0.001") -> str:
    """Return a lower limit as text, rounded down to the decimal places of `step`."""
    return str(Context(prec=15).create_decimal(repr(value)).quantize(Decimal(step), ROUND_FLOOR))


def gap_text(gap: float) -> str:
    """Return an upper limit on a gap with four decimals, rounded up."""
    return f"{0 - float(floor_text(-gap, '0.0001')):.4f}"
