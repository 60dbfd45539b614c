"""Alert or permit, by which is expected to earn more; and what each outcome then pays."""

from typing import NamedTuple

import numpy as np

from schemas.costs import Costs, Payoff
from stream.core.batch import Floats, Ints, Mask

# The books count ten-thousandths of a major unit, in which a whole percentage of any cents is exact.
MONEY_UNIT = 10_000


class Payoffs(NamedTuple):
    """What a choice pays for each transaction, in MONEY_UNITs, if it proves to be fraud or genuine."""

    if_fraud: Ints
    if_genuine: Ints

    def given(self, fraud: Mask) -> Ints:
        return np.where(fraud, self.if_fraud, self.if_genuine)

    def expected(self, probability: Floats) -> Ints:
        return _whole(probability * self.if_fraud + (1 - probability) * self.if_genuine)


def break_even(amount: Floats, costs: Costs) -> Floats:
    """The probability at which both choices are worth the same. Over 1 where an alert never pays."""
    harm = _pays(costs.permit_genuine, amount) - _pays(costs.alert_genuine, amount)
    saving = _pays(costs.alert_fraud, amount) - _pays(costs.permit_fraud, amount)
    stake = harm + saving
    even = np.full(len(amount), np.inf)
    np.divide(harm, stake, out=even, where=stake > 0)
    return even


def threshold(amount: Floats, costs: Costs) -> Floats:
    """The probability from which a payment alerts.

    Break-even alone would permit a small payment that is certainly fraud, such as a test of a stolen card,
    because it counts nothing of what follows on that card. Hence the cap.
    """
    return np.minimum(break_even(amount, costs), costs.max_threshold)


def payoffs(alert: Mask | bool, amount: Floats, costs: Costs) -> Payoffs:
    """What alerting pays where `alert` is set, and what permitting pays elsewhere."""

    def either(on_alert: Payoff, on_permit: Payoff) -> Ints:
        money = np.where(alert, _pays(on_alert, amount), _pays(on_permit, amount))
        return _whole(money * MONEY_UNIT)

    return Payoffs(
        either(costs.alert_fraud, costs.permit_fraud), either(costs.alert_genuine, costs.permit_genuine)
    )


def _whole(money: Floats) -> Ints:
    return money.round().astype(np.int64)


def _pays(payoff: Payoff, amount: Floats) -> Floats:
    return payoff.fixed + payoff.share * amount
