import pytest
from PIL import Image


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Saves images as PNG files in a folder of this name, below the working folder."""
    monkeypatch.chdir(tmp_path)

    def save(name, images, digits=1):
        (tmp_path / name).mkdir()
        for k, image in enumerate(images):
            Image.fromarray(image).save(f"{name}/{k:0{digits}}.png", compress_level=1)
        return name

    return save
