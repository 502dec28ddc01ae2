"""``train`` prints the problems of its labels, and does not start without most of them."""

from tests.helpers import write_few_shapes


def test_train_rejects_lost_labels(cli, tmp_path):
    data = write_few_shapes(tmp_path / "shapes", train=4)
    for image in sorted((data / "images/train").iterdir())[:3]:
        image.rename(image.with_suffix(".heic"))
    status, _, messages = cli("train", f"data={data}", "model=yolov3-tiny", "out=run")
    assert status == 2
    assert "Images of an unsupported type (.heic" in messages
    assert "are lost: 3 of 4 label files" in messages
