"""Rounding toward safety: a limit goes up, and a confidence down."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import mpmath

# A private context leaves the precision of a user's own mpmath alone.
mp = mpmath.mp.clone()
mp.dps = 30


def float_above(value: Any) -> float:
    """The next float up, which also covers mpmath's own rounding; inf past the range of floats."""
    return math.nextafter(float(value), math.inf)


def limit_text(share: float) -> str:
    """One decimal, or two digits where that would hide a small limit."""
    # A share of whole counts may have been raised by one step of a float.
    percent = Context(prec=15).create_decimal(repr(share)) * 100
    if percent < 1:
        return f"{Context(prec=2, rounding=ROUND_CEILING).plus(percent).normalize():f}%"
    return f"{percent.quantize(Decimal('0.1'), ROUND_CEILING)}%"


def share_text(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 or not share else f"{100 * share:.2g}%"


def confidence_text(delta: float) -> str:
    exact = Context(prec=24, rounding=ROUND_FLOOR)
    percent = exact.multiply(exact.subtract(1, Decimal(repr(delta))), 100)
    return f"{percent.quantize(Decimal('1e-10'), ROUND_FLOOR).normalize():f}%"


def _three_digits(log10: float, upward: bool) -> tuple[int, int]:
    """The leading digits, from 100 to 999, and the first one's power of ten."""
    exponent = math.floor(log10)
    scaled = 10 ** (log10 - exponent + 2)
    digits = math.ceil(scaled) if upward else round(scaled)
    return (100, exponent + 1) if digits >= 1000 else (digits, exponent)


def power_text(log10: float | None, upward: bool = True, pattern: str = "{}e{}") -> str:
    """Three digits of a number of any size, given its logarithm. None stands for 0."""
    if log10 is None or log10 == -math.inf:
        return "0"
    digits, exponent = _three_digits(log10, upward)
    if -4 <= exponent < 4:
        return f"{Decimal(digits).scaleb(exponent - 2):f}"
    return pattern.format(f"{digits / 100:.2f}", exponent)


def power_latex(log10: float) -> str:
    return power_text(log10, pattern=r"${} \cdot 10^{{{}}}$")


def floor_text(value: float, step: str = "0.001") -> str:
    """A lower limit, which is rounded down."""
    return str(Context(prec=15).create_decimal(repr(value)).quantize(Decimal(step), ROUND_FLOOR))


def gap_text(gap: float) -> str:
    """Return an upper limit on a gap with four decimals, rounded up."""
    return f"{0 - float(floor_text(-gap, '0.0001')):.4f}"
