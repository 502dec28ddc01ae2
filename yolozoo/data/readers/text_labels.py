"""KITTI and VisDrone: one text file for each image, with a line for each object, in pixels."""

from collections.abc import Callable

from yolozoo.data.readers.annotations import Annotation, Box, Instance, parse_number
from yolozoo.data.readers.files import read_label_lines
from yolozoo.errors import UserError

# Categories 1 to 10. Category 0 is an ignore region, and 11 ("others") is not scored either.
VISDRONE_CLASSES = (
    "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus",
    "motor",
)  # fmt: skip


def parse_kitti(file: str) -> Annotation:
    """Return the 2D boxes of a KITTI label file. ``DontCare`` is an ignore region."""
    return _parse_lines(file, _parse_kitti_line)


def parse_visdrone(file: str) -> Annotation:
    """Return the boxes of a VisDrone-DET label file. A score of 0 marks an ignore region."""
    return _parse_lines(file, _parse_visdrone_line)


def _parse_lines(file: str, parse_line: Callable[[str], tuple[str | None, Box]]) -> Annotation:
    instances: list[Instance] = []
    regions = []
    for number, line in enumerate(read_label_lines(file), 1):
        if not line.strip():
            continue
        try:
            name, box = parse_line(line)
        except ValueError as error:
            raise UserError(
                f"{file}, line {number}: the object {error}. Correct or remove it."
            ) from None
        if name is None:
            regions.append(box)
        else:
            instances.append((name, box, (), False))
    return Annotation(instances, ignore_regions=regions)


def _parse_kitti_line(line: str) -> tuple[str | None, Box]:
    fields = line.split()
    if len(fields) not in (15, 16):  # results have a score as well
        raise ValueError(f"has {len(fields)} values, where KITTI has 15")
    box = [parse_number(text, "the box") for text in fields[4:8]]
    return None if fields[0].lower() == "dontcare" else fields[0], box


def _parse_visdrone_line(line: str) -> tuple[str | None, Box]:
    fields = line.strip().removesuffix(",").split(",")
    if len(fields) != 8:
        raise ValueError(f"has {len(fields)} values, where VisDrone has 8, separated by commas")
    x, y, width, height, score, category = (parse_number(text, "a value") for text in fields[:6])
    if score not in (0, 1):  # eight numbers could also be the corners of a text box
        raise ValueError(f"has the score {score:g}, where VisDrone's labels have 0 or 1")
    if category not in range(len(VISDRONE_CLASSES) + 2):
        raise ValueError(f"has the category {category:g}, where VisDrone has 0 to 11")
    is_scored = score != 0 and 1 <= category <= len(VISDRONE_CLASSES)
    name = VISDRONE_CLASSES[int(category) - 1] if is_scored else None
    return name, (x, y, x + width, y + height)
