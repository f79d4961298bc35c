from slug import slugify


def test_punctuation():
    assert slugify("  Hello, World! ") == "hello-world"


def test_accents():
    assert slugify("Crème brûlée") == "creme-brulee"


def test_digits():
    assert slugify("Top 10 -- of 2026") == "top-10-of-2026"
