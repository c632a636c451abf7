import pytest
from helpers.video import yolo_data

from multisec.errors import MultisecError
from multisec.training.handgun.pictures import read_pictures

GUN = [0, 0.5, 0.4, 0.2, 0.1]


@pytest.fixture
def data(tmp_path):
    return yolo_data(tmp_path)


def labels_of(data, split="train"):
    return {each.path.stem: each.labels for each in read_pictures(data, split)}


@pytest.mark.parametrize(
    "saved",
    [
        b"1 0.5 0.4 0.2 0.1",
        b"\xef\xbb\xbf0 0.1 0.1 0.1 0.1\r\n\r\n1\t0.5  0.4 0.2 0.1 \r\n",
        "1 .5 .4 .2 .1\r".encode("utf-16"),
        b"1 0.4 0.35 0.6 0.35 0.6 0.45",
    ],
)
def test_label_files_as_tools_save_them(data, saved):
    (data / "train/labels/gun.txt").write_bytes(saved)
    assert labels_of(data) == {"gun": [pytest.approx(GUN)], "none": []}


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("train/labels/gun.txt", "\n1 0,5 0,4 0,2 0,1", "line 2: write five numbers"),
        ("train/labels/gun.txt", "1 0.5 0.4", "line 1: write five numbers"),
        ("train/labels/gun.txt", "1 0.5 0.4 0.2 0.1 0.9", "line 1: write five numbers"),
        ("train/labels/gun.txt", "1 640 300 80 60", "from 0 to 1"),
        ("train/labels/gun.txt", "1 nan 0.4 0.2 0.1", "from 0 to 1"),
        ("train/labels/gun.txt", "2 0.5 0.4 0.2 0.1", "no class 2"),
        ("data.yaml", "names: [cat, dog]", "no class called handgun"),
        ("data.yaml", "names: [", "must list the classes"),
        ("data.yaml", "", "must list the classes"),
    ],
)
def test_a_fault_is_named(data, file, text, message):
    (data / file).write_text(text)
    with pytest.raises(MultisecError, match=message):
        read_pictures(data, "train")


def test_a_flat_folder_from_labelimg_gets_a_validation_split(tmp_path):
    (tmp_path / "classes.txt").write_text("persona\npistola\n")
    for number in range(16):
        (tmp_path / f"{number}.JPG").touch()
        (tmp_path / f"{number}.txt").write_text("1 0.5 0.4 0.2 0.1\n0 0.5 0.5 0.3 0.9\n")
    train, val = labels_of(tmp_path), labels_of(tmp_path, "val")
    assert (len(train), len(val), len(train | val)) == (14, 2, 16)
    assert all(rows == [GUN, [2, 0.5, 0.5, 0.3, 0.9]] for rows in train.values())


def test_an_empty_folder_and_a_missing_split_are_named(tmp_path):
    with pytest.raises(MultisecError, match="no pictures"):
        read_pictures(tmp_path, "train")
    with pytest.raises(MultisecError, match="no pictures for the 'test' split"):
        read_pictures(yolo_data(tmp_path), "test")
