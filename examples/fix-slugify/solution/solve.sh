cat > slug.py <<'END'
import re
import unicodedata


def slugify(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title)
    plain = "".join(c for c in letters if not unicodedata.combining(c))
    return re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")
END
