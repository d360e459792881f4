"""Writes the pictures of this suite and of tests/sdk and tests/clients. To write them again:

apt install fonts-dejavu-core
pip install pillow
python tests/vision/make_pictures.py

They are small and opaque and have no camera's data, so `swarm` sends them byte for byte.
"""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

TESTS = Path(__file__).parents[1]
RECEIPT = "HARBOUR CAFE\n\nSoup 6.20\nTea 2.15\n\nTOTAL 8.35"


def shape(draw, colour, side):
    picture = Image.new("RGB", (side, side), "white")
    draw(ImageDraw.Draw(picture), (side // 5, side // 5, 4 * side // 5, 4 * side // 5), colour)
    return picture


def writing(text, size):
    picture = Image.new("RGB", (512, 512), "white")
    font = ImageFont.truetype("DejaVuSans.ttf", size)
    ImageDraw.Draw(picture).multiline_text((256, 256), text, "black", font, anchor="mm")
    return picture


if __name__ == "__main__":
    for suite, side in ("sdk", 32), ("clients", 32), ("vision", 512):
        folder = TESTS / suite / "pictures"
        shape(ImageDraw.ImageDraw.rectangle, "red", side).save(folder / "red_square.png")
        shape(ImageDraw.ImageDraw.ellipse, "blue", side).save(folder / "blue_circle.jpg")
    folder = TESTS / "vision" / "pictures"
    writing("WALRUS", 90).save(folder / "word.png")
    writing(RECEIPT, 44).save(folder / "receipt.png")
