import base64
import json
import subprocess
from urllib.parse import quote as url_quote

from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.box.shell import quote
from inspect_coco.secrets import Secrets

seeded = settings(derandomize=True, deadline=None, max_examples=60)
secrets = st.text(st.characters(min_codepoint=33, codec="utf-8"), min_size=12, max_size=40).filter(
    lambda text: text == text.strip()
)


@seeded
@given(st.lists(st.binary().map(lambda raw: raw.replace(b"\0", b"")), min_size=1))
def test_bash_reads_back_any_quoted_word(words):
    quoted = " ".join(quote(word.decode(errors="surrogateescape")) for word in words)
    script = f"printf '%s\\0' {quoted}".encode("ascii")
    printed = subprocess.run(["bash"], input=script, capture_output=True).stdout
    assert printed.split(b"\0")[:-1] == words


@seeded
@given(secrets, st.text(max_size=5))
def test_a_secret_is_masked_in_its_usual_encodings(secret, before):
    masker = Secrets([secret])
    encoded = base64.b64encode((before + secret).encode()).decode()
    for text in (before + secret, json.dumps(secret), url_quote(secret, safe=""), encoded):
        assert "[secret]" in masker.mask(text)


@seeded
@given(secrets, st.integers(4, 11))
def test_a_cut_through_a_secret_leaves_no_piece(secret, size):
    masker = Secrets([secret])
    assert masker.mask_excerpt(f"{secret[-size:]} and {secret[:size]}") == "[secret] and [secret]"


def test_a_short_value_is_left_alone():
    assert Secrets(["1", ""]).mask("line 1") == "line 1"
