import numpy as np
import pytest

from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.refusal import Refusal
from stream.core.policy import threshold


def load(kind, tmp_path, content):
    (tmp_path / "f.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return kind.load(tmp_path / "f.toml")


def test_the_default_costs_give_the_papers_threshold_capped_for_small_amounts():
    assert threshold(np.array([80, 1000, 42.0, 0]), Costs()) == pytest.approx([51 / 77, 235 / 905, 0.9, 0.9])


def test_what_a_file_leaves_out_keeps_its_default_even_as_notepad_saves_it(tmp_path):
    costs = load(
        Costs, tmp_path, '\ufeffcurrency = "eur"\r\n[permit_fraud]\r\nfixed = -15\r\n[rates]\r\nusd = 0.9'
    )

    assert (costs.permit_fraud.fixed, costs.permit_fraud.share) == (-15, -0.7)
    assert (costs.currency, costs.rates, costs.alert_fraud) == ("EUR", {"USD": 0.9}, Costs().alert_fraud)


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        (Costs, "[alert_genuine]\nfixed = 35", "write losses as negative"),
        (Costs, "[permit_fraud]\nshare = 0.7", "write losses as negative"),
        (Costs, "[permit_genuine]\nshare = 20", "permit_genuine.share"),
        (Costs, "max_treshold = 0.5", "max_treshold: unknown setting"),
        (Costs, "average_amount = nan", "average_amount"),
        (Costs, "[rates]\nEUR = 0", "rates.EUR"),
        (Costs, "average_amount = 80,5", "not valid TOML.*line 1"),
        (Costs, "a = " + "[" * 5000, "not valid TOML"),
        (Costs, "#" * 2_000_000, "over 1 MiB"),
        (Costs, "average_amount = 80".encode("utf-16"), "save it as UTF-8"),
        (ColumnMap, 'time_zone = "Mars/Olympus"', "time_zone"),
        (ColumnMap, 'time_zone = "Europe"', "time_zone"),
        (ColumnMap, 'card_id = "cc_num"', "card_id: unknown setting"),
    ],
    ids=range(13),
)
def test_a_mistake_is_named(tmp_path, kind, content, message):
    with pytest.raises(Refusal, match=message):
        load(kind, tmp_path, content)


def test_a_misspelt_name_in_a_column_map_is_refused():
    ColumnMap(columns={"V1": "first"}).check_names(["V1"])
    with pytest.raises(Refusal, match="did you mean card_id"):
        ColumnMap(columns={"cardid": "cc_num"}).check_names(["V1"])
