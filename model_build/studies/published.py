"""The papers' own figures, for showing beside ours. No figure of ours is computed from them."""

from itertools import combinations

from schemas.transaction import PAPER_FLAGS, PAPER_NUMBERS

HOME, LAST, RATIO = PAPER_NUMBERS
RETAILER, CHIP, PIN, ONLINE = PAPER_FLAGS

# The profit paper
ROWS, FRAUDS = 1_000_000, 87_403
CLUSTER_FRAUD = {PIN: "about 2%", HOME: "about 90%", RATIO: "about 90%"}
WINNER, FIRST_SPLIT, LASSO_KEEPS = "forest", RATIO, 7
TEST_PROFIT, APPROVE_ALL, PERFECT, LOSS_SAVED = -7_130, -20_000, -7_000, 0.6435

# The network paper, whose tables group features by this ranking
RANKING = (RATIO, HOME, ONLINE, LAST, CHIP, PIN, RETAILER)
ACCURACY, LOSS = "99.81%", "0.00755"
ACCURACY_WITHOUT_DROPOUT, LOSS_WITHOUT_DROPOUT = "about 99.6%", "0.01289"
FRAUD_BY_FLAG = {(RETAILER, 1): "50.0%", (PIN, 0): "52.8%", (CHIP, 0): "52.9%", (CHIP, 1): "43.8%"}

_WEAK = RANKING[3:]
_WITHOUT = {
    RATIO: "70.96%",
    HOME: "89.52%",
    ONLINE: "about 97.3%",
    LAST: "about 97.3%",
    CHIP: "98.67%",
    PIN: "99.17%",
    RETAILER: "99.53%",
}
_WITH: dict[tuple[str, ...], str] = {
    (RATIO,): "84.65%",
    (ONLINE,): "66.97%",
    (HOME,): "61.31%",
    (RATIO, HOME): "92.77%",
    (RATIO, HOME, ONLINE): "95.43%",
    _WEAK: "58.67%",
    (*_WEAK, ONLINE): "71.06%",
    (*_WEAK, RATIO): "about 90%",
    (*_WEAK, HOME): "about 66%",
    **{(name,): "about 50%" for name in _WEAK},
    **dict.fromkeys(combinations(_WEAK, 2), "under 57%"),
}
ACCURACY_BY_FEATURES = {frozenset(names): figure for names, figure in _WITH.items()} | {
    frozenset(RANKING) - {name}: figure for name, figure in _WITHOUT.items()
}
