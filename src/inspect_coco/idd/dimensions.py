"""How much one statement contributes to each of the four dimensions, from 0 to 1."""

from __future__ import annotations

import re
from collections.abc import Callable

from inspect_coco.idd import words
from inspect_coco.idd.reading import Statement


def _phrases(pattern: str) -> Callable[[str], re.Match[str] | None]:
    """Search a statement's shape for whole words."""
    return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)").search


_VALUE = "(?:PATH|NAME|TEXT|NUMBER|EXAMPLE)"
_ACTION = words.any_of(words.ACTIONS)
_OBSERVE = words.any_of(words.OBSERVATIONS)
_OBSERVES = words.any_of(frozenset(map(words.third_person, words.OBSERVATIONS)))
_MODAL = r"(?:must|should|shall|(?:has|have|needs?|ought|is|are|required) to)"
_CLAUSE = r"(?:^|(?:[,;:]|and|but|please|so|then) )"
_GAP = r"(?:\S+ ){0,8}"

_asks = _phrases(
    rf"(?:{_CLAUSE}|(?:you|to) ){_ACTION}|(?:i|we) (?:want|need|would like)|your (?:task|job|goal)"
)
_forbids = _phrases(
    rf"{_CLAUSE}(?:do not|never|avoid|no|nothing|refrain)|(?:must|should|shall|may) (?:not|never)"
    r"|you (?:can|are|will) not|not (?:to|allowed|permitted)|forbidden|prohibited|disallowed"
    r"|off[ -]limits|out of scope|must avoid|under no"
)
_bounds = _phrases(
    rf"(?:{_CLAUSE}|{_MODAL} |may |can )(?:only|just) \S+|{_ACTION} (?:\S+ )?(?:only|just)"
    r"|only(?= [.,;]|$)|the only|only (?:the|in|inside|within|under|PATH|NAME)|solely|exclusively"
    r"|without (?:\S+ing|any|a|the|external|extra|network|internet|sudo|root)"
    r"|(?:with|has|gets?|needs?|uses?|makes?|adds?|requires?|leaves?) no|nothing (?:else|outside|but)"
    r"|unchanged|untouched|unmodified|intact|as (?:it is|they are|is)|read-only|offline|idempotent"
    rf"|(?:{_CLAUSE}|{_MODAL} )(?:keep|leave|preserve|retain|stay|remain|stick|limit|restrict)"
    r"|(?:stays?|remains?) (?:the same|in|inside|within|under|as)|(?:limited|restricted|confined) to"
    r"|(?:is|are) (?:not|never) (?:\S+ed|\S+ten|run)|(?:is|are) (?:kept|preserved)"
    r"|(?:work|works|is|are|be) (?:\S+ )?(?:inside|within)|work in PATH|standard library"
    r"|backwards?[ -]compatible"
    r"|(?:at most|under|below|within|up to|(?:more|less|fewer|smaller|longer|larger) than"
    r"|max|maximum(?: of)?|exceeds?) NUMBER"
)
_picks_means = _phrases(rf"(?:^|{_MODAL} )(?:use|work|run (?:as|on|in)|target)")
_obliges = _phrases(rf"{_MODAL}|ensure|make sure|expect(?:ed|s)?|instead of|rather than")
_qualifies = _phrases(
    r"each|every|all|per|when|whenever|if|unless|with|that|which|whose|where|containing|named"
    r"|called|exactly|sorted|ordered|rounded|by|using|at least|ignoring|followed|columns?|keys?"
    rf"|format|between|{_VALUE} {_GAP}(?:to|into|as|from|in|on|for|at) {_GAP}{_VALUE}"
)
_observes = _phrases(
    rf"{_OBSERVES}|(?:{_MODAL}|will|to|not|and) (?:\S+ )?{_OBSERVE}|containing|printed|returned"
    r"|(?:tests?|checks?|suite|NAME|PATH|files?|rows?) (?:\S+ )?(?:pass|exist|succeed|match|contain)"
    r"|(?:tests?|checks?|grader|checker|verifier|script|we|i) (?:will )?"
    r"(?:checks?|runs?|calls?|reads?|looks?|greps?|imports?|starts?|compares?|queries|expects?)"
    r"|(?:be|is|are) (?:checked|verified|tested|compared|graded|present|there|created|listed|gone)"
    r"|(?:verify|confirm|assert|check) (?:that|it|with|by|the|PATH|NAME)|exit (?:code|status)"
    r"|expected|gives|lists|reads|reports|answers|results in|ends (?:with|up)"
    rf"|(?:PATH|NAME|it|file|table|view|output|result|content|contents) (?:{_MODAL} )?(?:now )?"
    rf"(?:has|have|is|are|be) (?:\S+ ){{0,3}}{_VALUE}|with the (?:text|word|line|content|contents)"
)
_delivers = _phrases(
    r"(?:creat|writ|sav|stor|put|produc|generat|output|export|plac|print|install|dump|add|load"
    rf"|insert|convert|cop|mov|renam|append|implement|build|deliver)\S* (?:\S+ ){{0,14}}"
    r"(?:PATH|(?:as|to|into|named|called|table|view|function) NAME)"
)
_describes_artefact = _phrases(
    r"^(?:(?:a|an|the|NUMBER) (?:\S+ ){0,3})?(?:PATH|(?:table|view|file|named|called) NAME)"
    r" (?:with|in|at|has|is|of|showing|listing|holding|[,:])"
)
_names_place = _phrases("PATH|NAME")


def goal(statement: Statement) -> float:
    """A request, or a description of the end state."""
    shape = statement.shape
    if (ban := _forbids(shape)) and ban.start() == 0:
        return 0.0
    if _asks(shape):
        return 0.95 if statement.specifics else 0.9 if statement.topics else 0.8
    if ban or _bounds(shape):
        return 0.4
    return 0.85 if statement.specifics else 0.8 if len(statement.topics) > 1 else 0.5


def requirements(statement: Statement) -> float:
    """A property of the result, beyond the bare request."""
    shape = statement.shape
    if (ban := _forbids(shape)) and ban.start() == 0:
        return 0.0
    if _obliges(shape):
        return 0.95 if statement.specifics else 0.75
    if _qualifies(shape):
        return 0.9 if statement.specifics else 0.7
    if _asks(shape):
        return 0.8 if len(statement.specifics) > 1 and _VALUE_GIVEN(shape) else 0.3
    return 0.8 if statement.specifics else 0.5


_VALUE_GIVEN = _phrases("TEXT|NUMBER|EXAMPLE")


def constraints(statement: Statement) -> float:
    """A limit on scope or means. Naming the place to work is a weak limit too."""
    shape = statement.shape
    if _forbids(shape) or _bounds(shape):
        return 1.0 if statement.specifics else 0.95
    if _picks_means(shape):
        return 0.8 if statement.specifics else 0.6
    return 0.0


def output(statement: Statement) -> float:
    """Something that a test could observe."""
    shape = statement.shape
    if _observes(shape):
        return 0.95 if statement.specifics else 0.6
    if _describes_artefact(shape):
        return 0.9
    if _delivers(shape):
        return 0.85 if _VALUE_GIVEN(shape) else 0.7
    return 0.7 if "EXAMPLE" in shape else 0.0


def names_a_place(statement: Statement) -> bool:
    return _names_place(statement.shape) is not None


DIMENSIONS = {
    "goal": goal,
    "requirements": requirements,
    "constraints": constraints,
    "output": output,
}
