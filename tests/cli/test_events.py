import csv
import time
from contextlib import closing
from datetime import date

import pytest
from helpers.system import parse_json_lines, run_multisec

from multisec.events import Alarm, Notice
from multisec.storage.event_log import create_row
from multisec.storage.site_store import SiteStore

FORMULA = '=HYPERLINK("x","baño")'


@pytest.fixture
def events(tmp_path):
    rows = (
        create_row(Notice(source="door", t=0, label="scream"), 1_000_000_000),
        create_row(Alarm(source=FORMULA, t=0, label="duress", covert=True, intrusion=False, hidden=True), time.time()),
        create_row(Notice(source="door", t=0, label="drone"), time.time()),
    )
    with closing(SiteStore(tmp_path)) as store:
        store.commit({}, time.time(), rows, {}, dict)
    return lambda *options: run_multisec("events", "--data-dir", tmp_path, *options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--since", "2h"], ["duress", "drone"]),
        (["--until", "2002-01-01 10:00"], ["scream"]),
        (["--until", date.today(), "--kind", "notice"], ["scream", "drone"]),
        (["--label", "drone", "--label", "duress", "--source", "door"], ["drone"]),
        (["--last", 2], ["duress", "drone"]),
        (["--source", "' OR 1=1 --"], []),
    ],
)
def test_filters(events, options, expected):
    done = events("--json", *options)
    assert ([line["label"] for line in parse_json_lines(done)], done.returncode) == (expected, 0)


def test_the_table_and_the_export_keep_names_as_text_and_overwrite_nothing(events, tmp_path):
    assert FORMULA in events().stdout
    events("--csv", tmp_path / "out.csv")
    assert "File exists" in events("--csv", tmp_path / "out.csv", "--last", 1).stderr
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["source"] for row in csv.DictReader(file)] == ["door", f"'{FORMULA}", "door"]


def test_an_ambiguous_date_or_a_missing_log_is_explained(events):
    assert "2027-01-31" in events("--since", "01/02/2027").stderr
    assert "There is no log" in run_multisec("events").stderr
