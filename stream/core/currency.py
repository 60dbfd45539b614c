"""Brings amounts into major units, and into the currency of the books."""

import numpy as np
from iso4217 import Currency

from schemas.costs import Costs
from stream.core.batch import Column, Floats, all_equal

_MINOR_UNITS = {each.code: 10.0**each.exponent for each in Currency if each.exponent is not None}


def minor_units_in_one(currencies: Column, costs: Costs) -> Floats:
    """100 for USD, 1 for JPY, 1,000 for KWD, and NaN for what ISO 4217 does not list."""
    return _look_up(currencies, _MINOR_UNITS, costs)


def rates(currencies: Column, costs: Costs) -> Floats:
    """What one unit of each is in the books. NaN if the costs have no rate for it."""
    return _look_up(currencies, costs.rates | {costs.currency: 1.0}, costs)


def _look_up(currencies: Column, table: dict[str, float], costs: Costs) -> Floats:
    codes = currencies.tolist()
    if all_equal(codes):
        return np.full(len(codes), table.get(codes[0] or costs.currency, np.nan))
    return np.array([table.get(code or costs.currency) for code in codes], np.float64)
