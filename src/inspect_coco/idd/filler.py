"""Recognise text that says nothing: placeholders, keyword lists, vague phrases and doubts."""

from __future__ import annotations

import re
from collections.abc import Sequence

from inspect_coco.idd import words
from inspect_coco.idd.tokens import (
    BLANK,
    COLON,
    MARKS,
    NUMBER,
    SPECIFICS,
    STOP,
    Token,
    has_blank,
    is_topic,
)

_TODO = words.word_set("todo to-do fixme placeholder xxx")
_WRAPPED_TODO = ("todo(", "[todo", "<todo", "[tbd")
_UNDECIDED = words.word_set("tbd tbc tba")
# "Todo items are kept in a list" is about to-dos, and is not one.
_BEFORE_REAL_TODO = words.word_set("a the any all no every each")
_OPENS_NOTE = (MARKS | words.VERBS | words.META | words.word_set("describe specify what how")) - {
    "list",
    "notes",
}
_PROMPT = re.compile(
    r"lorem ipsum|goes here|^coming soon|^(?:\S+ :? ?)?to be (?:determined|defined|written|decided)"
    r"|^(?:describe|insert|add|write|put|list|state|enter|your) (?:\S+ ){0,8}here(?: \.)?$"
    r"|^fill (?:this |me )?in(?: later| here)?(?: \.)?$|^replace (?:me|this text)\b"
    r"|^(?:describe|state|list|specify|define) (?:the|your|any) (?:\S+ )?"
    r"(?:goal|outcome|requirements|constraints|criteria|end state|expected \S+)(?: \.)?$"
)

# One letter per word, so that a pattern can check grammar. Later sets win; other words are "w".
_TAGS = {
    word: tag
    for tag, members in (
        ("v", words.VERBS),
        ("t", words.INFLECTED),
        ("s", words.OBSERVES),
        ("g", words.GENERIC),
        ("k", words.META),
        ("n", words.LIMITERS),
        ("m", words.MODALS),
        ("p", words.GLUE),
        ("d", words.DETERMINERS - {"that"}),
        ("!", {"not"}),
        ("a", SPECIFICS),
        (",", MARKS),
    )
    for word in members
}
_ALSO_VERBS = words.word_set(
    """accomplish achieve answer end error format guarantee limit note order output require restrict
    result satisfy state test work explicitly strictly"""
)
# Neighbours that English does not have: "must should", "never only", "exists contains".
_CLASH = re.compile(
    r"(?=m,?[mst]|m[kga,]|m!,|n[nm!]|n,m|n,[n!](?![wag])|!,?m|k,?k,?k|vvv|ss|s!|mp!|s,?m[vn]v)"
)
_UNGLUED_RUN = re.compile(r"[^dp]{6,}")
# The most that English says without a small word or a comma: "script must not print errors".
_PHRASE = re.compile(r"(?!.*n.*n)[gkvt]{0,2}(?:m?[!n]?v|[!n]?[st]|m[!n]?|[!n])?n?[gkv]{0,2}n?")
_LONE_KEYWORD = re.compile(r",(?:m!?|n|p!)(?:,|$)|^(?:m!?|n|p!),|(?:,[^,p]{1,2}){3}")
_ORDINARY = words.TECHNOLOGIES | words.word_set("successfully deterministic idempotent summary")
_NEW_CLAUSE = words.CONJUNCTIONS | MARKS | {"sure"}
_RELATIVES = words.word_set("that which who whose what")
_VERB = re.compile(r"(?<![dp])[vt]p?[da]|(?<!d)s|m|^v.*d")

_HOW = "Say what a test would observe, with a name or a number."
_VAGUE = {
    r"(?:as|if|where|when) (?:needed|necessary|appropriate|required)|as you see fit|whatever"
    r"|makes? sense|you think|up to you|(?:use )?your (?:best )?judge?ment": (
        "Make the decision yourself, and state the rule."
    ),
    r"etc|and so (?:on|forth)|and the like|various|several|a few|a couple|a bit"
    r"|(?<!NUMBER )or NUMBER(?= \.|$)|some(?= \w+s\b)": ("List every item, or give the number."),
    r"something|somewhere|somehow|stuff|things|break anything|the usual"
    r"|any (?:problems|issues|bugs)|we (?:talked about|discussed)|as discussed": "Name it.",
    r"maybe|perhaps|probably|possibly|ideally|hopefully|try to|if possible"
    r"|not sure|i think|i guess|seems?": "Say whether it is required, or leave it out.",
    r"properly|correctly|appropriate(?:ly)?|gracefully|as expected"
    r"|(?:it|everything) (?:\w+ )?works?"
    r"|suitable|sensible|reasonabl[ey]|relevant|adequate|acceptable|edge cases"
    r"|(?:be|is|are) correct|right (?:way|thing|values?|results?)": (
        "Say what the right result is: give an input and its output."
    ),
    r"better|good|great|nice(?:r|ly)?|(?:be|is|it|and) clean|cleaner|elegant|robust|scalable"
    r"|maintainable|(?<!be )readable|user-friendly|intuitive|easy|easier|professional|polished"
    r"|best practices?|high[ -]quality|production[ -]ready|useful|helpful|meaningful|insights?"
    r"|thorough(?:ly)?|comprehensive|decent|happy with|more \w+(?:ble|ern|ure)": _HOW,
}
# These are exact once the sentence gives a figure: "faster than 2 seconds".
_VAGUE_WITHOUT_FIGURE = {
    r"fast(?:er)?|quick(?:ly|er)?|slow|efficient(?:ly)?|performant|too (?:\w+)|speed (?:\w+ )?up": (
        "Give the limit as a number."
    ),
    r"improve[ds]?|optimi[sz]ed?|enhance|moderni[sz]e|polish|streamline|(?:clean|tidy) (?:\w+ )?up"
    r"|sort (?:it|this|things) out|look (?:at|into)|take a look|deal with|take care"
    r"|(?<!must )(?<!should )(?<!has to )work on": (
        "Say what is different afterwards, and how to measure it."
    ),
}
_ADVICE = [*_VAGUE.values(), *_VAGUE_WITHOUT_FIGURE.values()]
_VAGUE_PHRASE = re.compile(
    rf"(?<!\S)(?:{'|'.join(f'({pattern})' for pattern in _VAGUE | _VAGUE_WITHOUT_FIGURE)})(?!\S)"
)
# "Could you sort it?" is a request, and "How many rows are there?" may be the task itself.
_NOT_A_DOUBT = re.compile(
    r"\b(?:can|could|would|will) you\b"
    r"|(?:^|, )(?:how (?:many|much|long|often)|what|which|who|when|where)\b(?!.*\bshould\b)"
)


def marker_at(tokens: Sequence[Token]) -> int | None:
    """The position of a TODO or the like that the author left to fill in."""
    kinds = [STOP, *(token.kind for token in tokens), STOP]
    for index, token in enumerate(tokens):
        last, following = kinds[index], kinds[index + 2]
        if token.kind in _UNDECIDED or token.text.startswith(_WRAPPED_TODO):
            return index
        if token.kind in _TODO and last not in _BEFORE_REAL_TODO:
            opens = last in (STOP, COLON, "is", "be") and following in _OPENS_NOTE
            if opens or (following == COLON and last not in words.PREPOSITIONS):
                return index
    return None


def is_placeholder(tokens: Sequence[Token]) -> bool:
    """A prompt to the author, or a sentence with little in it but blanks such as `<path>`."""
    kinds = [token.kind for token in tokens]
    if BLANK in kinds and sum(map(is_topic, kinds)) < 3:
        return all(has_blank(token) for token in tokens if token.kind in SPECIFICS)
    return SPECIFICS.isdisjoint(kinds) and _PROMPT.search(" ".join(kinds)) is not None


def is_keyword_list(kinds: Sequence[str]) -> bool:
    """Instruction words side by side, without the grammar that would make them a sentence."""
    tags = _tags(kinds)
    if "mm" in tags or 2 * len(_CLASH.findall(tags)) > tags.count("d"):
        return True
    # In "runtime behaviour", the second word is an ordinary noun.
    keywords = sum(map(tags.count, "mnkvst")) - tags.count("wk")
    if "d" not in tags and keywords > 1 + tags.count("w") + tags.count("p") + 2 * tags.count("a"):
        return keywords > 2
    for run in _UNGLUED_RUN.findall(tags):
        signals = sum(map(run.count, "mnk"))
        if signals >= 4 or (signals >= 2 and run == tags and len(run.replace(",", "")) >= 9):
            return True
    return False


def without_stray_keywords(kinds: Sequence[str]) -> range:
    """The positions that remain once keywords stuck to either end of a sentence are cut off."""
    plain = ["data" if kind in _ORDINARY else kind for kind in kinds]
    tags = _tags(plain).replace("wk", "ww").replace("m!k", "m!v").rstrip(",")
    own = [index for index, tag in enumerate(tags) if tag in "adw"]
    if not own:
        return range(len(kinds))
    start, stop = 0, len(kinds)
    if _is_stray(tags[: own[0]]):
        start = own[0] - (tags[own[0] - 1] == "v")
    # An article keeps its noun.
    end = own[-1] + 1 + (tags[own[-1]] == "d")
    tail = tags[end:]
    is_second_verb = (modal := re.match("([gkvt]*)m..", tail)) and _has_its_verb(
        kinds[start : end + len(modal[1])]
    )
    if is_second_verb or _is_stray(tail):
        stop = end
    return range(start, stop)


def _is_stray(tags: str) -> bool:
    if sum(tag not in ",p" for tag in tags) < 3 or not re.search("[mnks!]", tags):
        return False
    # Words about instructions do not gather with no word about the task between them.
    if "k" in tags and sum(map(tags.count, "mnks")) > 1 + tags.count("p"):
        return True
    phrases = re.split("[,p]", tags)
    return bool(_LONE_KEYWORD.search(tags)) or not all(map(_PHRASE.fullmatch, phrases))


def _has_its_verb(kinds: Sequence[str]) -> bool:
    """Whether the last clause is whole, so that no "must" can follow: "write it to a.txt"."""
    start = max((i + 1 for i, kind in enumerate(kinds) if kind in _NEW_CLAUSE), default=0)
    clause = kinds[start:]
    relative = next((i for i, kind in enumerate(clause) if kind in _RELATIVES), len(clause))
    # In "a script that must", the modal is the relative clause's own verb.
    return relative != len(clause) - 1 and bool(_VERB.search(_tags(clause[:relative])))


def _tags(kinds: Sequence[str]) -> str:
    return "".join(
        "v" if last in words.MODALS and kind in _ALSO_VERBS else _TAGS.get(kind, "w")
        for last, kind in zip(("", *kinds), kinds, strict=False)
    )


def is_filler_code(tokens: Sequence[Token]) -> bool:
    """A code block with nothing in it, or only a note to fill it in."""
    kinds = [token.kind for token in tokens]
    return is_fragment(kinds) or is_placeholder(tokens) or marker_at(tokens) is not None


def is_fragment(kinds: Sequence[str]) -> bool:
    """Instruction words alone, with no article, no specific and no subject of their own."""
    return not any(
        is_topic(kind) or kind in SPECIFICS or kind in words.DETERMINERS
        for kind in kinds
        if kind not in words.TECHNOLOGIES and kind != "that"
    )


def is_open_question(tokens: Sequence[Token]) -> bool:
    """A question that the author should have settled: "Should it be sorted?"."""
    shape = " ".join(token.kind for token in tokens)
    return tokens[-1].text == "?" and not _NOT_A_DOUBT.search(shape)


def is_vague(phrase: str) -> bool:
    return _VAGUE_PHRASE.fullmatch(phrase) is not None


def vague_phrases(tokens: Sequence[Token]) -> list[tuple[int, str, str]]:
    """The line, the phrase and advice, for each vague phrase outside code and quotes."""
    kinds = [token.kind for token in tokens]
    shape = " ".join(kinds)
    found = []
    position = offset = 0
    for match in _VAGUE_PHRASE.finditer(shape):
        position += shape.count(" ", offset, match.start())
        offset = match.start()
        group = (match.lastindex or 1) - 1
        if group < len(_VAGUE) or NUMBER not in kinds[max(position - 12, 0) : position + 16]:
            found.append((tokens[position].line, match[0], _ADVICE[group]))
    return found
