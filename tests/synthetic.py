"""Small seeded data."""

from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


def blobs(classes=4, each=50, width=16, noise=0.3, seed=0):
    """Classes in turn. Their centres do not depend on the seed."""
    centres = np.random.default_rng(99).standard_normal((classes, width))
    y = np.arange(classes).repeat(each)
    return centres[y] + noise * np.random.default_rng(seed).standard_normal((len(y), width)), y


def picture(colour, seed=0):
    noise = np.random.default_rng(seed).integers(-25, 25, (40, 48, 3))
    return Image.fromarray((np.array(COLOURS[colour]) + noise).astype(np.uint8))


def picture_folder(folder, colours=COLOURS, each=4, seed=0):
    for colour in colours:
        (folder / colour).mkdir(parents=True, exist_ok=True)
        for number in range(each):
            picture(colour, 100 * seed + number).save(folder / colour / f"{number}.png")
    return folder


def write_video(path, pictures, rate=10):
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate, options={"qmax": "3"})
        stream.width, stream.height = pictures[0].size
        for frame in [*map(av.VideoFrame.from_image, pictures), None]:
            container.mux(stream.encode(frame))
    return Path(path)
