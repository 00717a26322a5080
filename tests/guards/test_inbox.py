from ocrlab.guards.inbox import find_documents


def test_every_image_of_a_folder_is_guarded(tmp_path):
    images = ["a.JPG", "b.jfif", "c.avif", "d.jp2", "may/e.png"]
    for name in (*images, "notes.txt", "._a.JPG", ".thumbnails/a.png"):
        (file := tmp_path / "scans" / name).parent.mkdir(exist_ok=True)
        file.touch()
    assert list(find_documents([tmp_path / "scans"])) == images
