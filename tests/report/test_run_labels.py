"""What a sweep's runs are called in its report."""

from slipfinder._report.comparison import label


def test_a_model_keeps_its_owner_only_where_that_tells_it_from_another():
    models = ["org1/m", "org2/m", "org1/other"]
    runs = {name: {"sweep": {"sweep": "s", "settings": {"model": name}}} for name in models}
    assert [label(name, runs) for name in models] == ["org1/m", "org2/m", "other"]


def test_saved_verdicts_carry_what_the_checks_said(cli, write):
    rows = cli(
        "locate",
        write([{"steps": ["1 + 1 = 2", "2 + 2 = 5"]}, {"steps": ["no sum"]}]),
        "--check",
        "arithmetic",
        "--json",
    ).rows()
    again = cli("locate", write(rows), "--json").rows()
    keys = "verdict", "suspect", "reason", "p_clean"
    assert [[row[key] for key in keys] for row in again] == [
        [row[key] for key in keys] for row in rows
    ]
