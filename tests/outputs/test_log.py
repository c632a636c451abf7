import sqlite3
from annotationlib import get_annotations
from contextlib import closing
from pathlib import Path

import pytest
from helpers.fake_time import FakeClock

from multisec.errors import MultisecError
from multisec.events import Detection
from multisec.runtime.data_directory import open_data_directory
from multisec.runtime.stored_state import SERIALIZER
from multisec.storage.database import FILE_NAME, MIGRATIONS
from multisec.storage.event_log import LogQuery, create_row, search_log


def test_log_of_format_1_opens_whole_with_its_state(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.executescript((Path(__file__).parent / "format_1.sql").read_text("utf-8"))
    with open_data_directory(tmp_path, clock := FakeClock()) as data:
        machine = data.restored.state.engine.machine
        assert (machine.state, machine.deadline - clock.now(), data.restored.damage) == ("pending", 30, [])
    assert list(search_log(tmp_path, LogQuery())) == [
        (1, 1798900000.5, "alarm", "handgun", "baño", 0.75, True, "covert, intrusion", "", ""),
        (2, 1798900000.75, "state", "pending", "baño", None, False, "", "", ""),
    ]


def test_newer_format_is_refused_and_left_unchanged(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    content = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(MultisecError, match="newer multisec"), open_data_directory(tmp_path, FakeClock()):
        pass
    assert (tmp_path / FILE_NAME).read_bytes() == content


def test_only_detections_that_a_rule_asks_for_are_logged():
    assert create_row(Detection(source="a", t=0, label="person", score=1), 0) is None
    assert create_row(Detection(source="a", t=0, label="knife", score=1, logged=True), 0)


def test_every_field_of_a_stored_class_has_a_stored_key():
    for cls, attributes in SERIALIZER.attributes_by_key.items():
        assert set(attributes.values()) == set(get_annotations(cls)), cls


def test_filter_by_source_finds_rows_from_before_a_rename(start_site):
    site = start_site()
    site.trip("door")
    site.edit_config_file(site.config | {"contacts": [{"name": "front door"}, *site.config["contacts"][1:]]})
    assert [row["source"] for row in site.owner.call("GET", "/api/events", source="front door")] == ["door"]


def test_pages_of_the_visible_log_have_consecutive_ids_despite_hidden_rows(start_site):
    site = start_site()
    for _ in range(5):
        site.press_panic()
        site.arm()
        site.disarm()
    ids, before = [], {}
    while page := site.owner.call("GET", "/api/events", last=4, **before):
        ids += [row["id"] for row in page]
        before = {"before": ids[-1]}
    assert ids == list(range(len(ids), 0, -1)) and len(ids) > 25
