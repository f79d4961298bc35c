"""How much one statement contributes to each of the four dimensions, from 0 to 1."""

from __future__ import annotations

import re
from collections.abc import Callable

from inspect_coco.idd import words
from inspect_coco.idd.statement import Statement


def _phrases(pattern: str) -> Callable[[str], re.Match[str] | None]:
    """Search a statement's shape for whole words."""
    return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)").search


_VALUE = "(?:PATH|NAME|TEXT|NUMBER|EXAMPLE)"
_ACTION = words.any_of(words.ACTIONS)
_OBSERVE = words.any_of(words.OBSERVATIONS)
_OBSERVES = words.any_of(words.OBSERVES)
_MODAL = r"(?:must|should|shall|(?:has|have|needs?|ought|is|are|required) to)"
_CLAUSE = r"(?:^|(?:[,;:]|and|but|please|so|then) )"
_IMPERATIVE = rf"(?:{_CLAUSE}|{_MODAL} )"
_UPPER_BOUND = (
    r"(?:at most|under|below|within|up to|(?:more|less|fewer|smaller|longer|larger) than"
    r"|max|maximum(?: of)?|exceeds?) NUMBER"
)
_SHORT_RULE_WORDS = 14
_GAP = r"(?:\S+ ){0,8}"

_asks = _phrases(
    rf"(?:{_CLAUSE}|(?:you|to) ){_ACTION}|(?:i|we) (?:want|need|would like)|your (?:task|job|goal)"
    # Any verb at all: "zip the folder".
    rf"|^(?!{words.any_of(words.GLUE | words.LIMITERS)} )[a-z]+ (?:the|an?|all|every|each|up|PATH)"
)
_narrates = _phrases(r"(?:i|we|it|they) (?:was|were|had|did|[a-z]{2,}[^e]ed)")
_speaks_of_test = _phrases(
    r"tests?|checks?|pytest|pass(?:es)?|exits?|success|done|prints?|returns?"
)
# What an agent does to its surroundings, in any form of the verb.
_TOUCH = (
    r"(?:modif|chang|touch|edit|alter|delet|remov|drop|overwrit|rewrit|writ|creat|install|add|us"
    r"|depend|download|access|renam|mov|push|commit|exceed|affect|hard-?cod|import|rel|break|leav)"
    r"(?:e|es|s|ed|ped|ing|ten|y|ies|ied|ying)?"
)
_forbids = _phrases(
    rf"{_CLAUSE}(?:do not|never|avoid|refrain)|(?:must|shall|may) (?:not|never|avoid)"
    rf"|should (?:not|never) (?:\S+ )?{_TOUCH}|you (?:can|are|will|should) not|under no"
    r"|(?:^|[,;] )(?:no(?! longer| matter| error| warning| exception)|nothing) \S+"
    r"|(?:sure|careful) not to|not (?:allowed|permitted)(?= to| [.,;]|$)|forbidden|prohibited"
    r"|disallowed|off[ -]limits|out of scope|not in scope|hands off"
)
_bounds = _phrases(
    rf"(?:^|{_MODAL} |may |you can )(?:only|just) \S+|{_IMPERATIVE}{_ACTION} (?:\S+ )?(?:only|just)"
    rf"|{_IMPERATIVE}only {_ACTION}|only(?= [.,;]|$)|using only|nothing (?:else|more|outside|but)"
    r"|without (?:chang|modify|touch|edit|alter|us|add|install|delet|remov|break|dropp)ing"
    r"|without (?:external|extra|network|internet|sudo|root)"
    r"|unchanged|untouched|unmodified|intact|as (?:it is|they are|is)(?= [.,;]|$)|as-is"
    rf"|{_IMPERATIVE}(?:keep|leave|preserve|retain|stay|remain|stick|limit|restrict|confine)"
    r"|(?:stays?|remains?) (?:the same|in|inside|within|under|as)"
    r"|(?:limited|restricted|confined) to"
    rf"|{_IMPERATIVE}work (?:\S+ )?(?:in|inside|within|under)"
    rf"|{_MODAL} {_GAP}{_UPPER_BOUND}"
)
# In a long sentence these mostly describe how things are; in a short rule they set a limit.
_bounds_if_short = _phrases(
    rf"(?:not|never|no|nothing|only) (?:\S+ ){{0,2}}{_TOUCH}|{_TOUCH} (?:no|nothing|only)"
    rf"|solely|exclusively|read-only|offline|idempotent|{_UPPER_BOUND}|(?:gets?|needs?|makes?) no"
    r"|(?:is|are) (?:kept|preserved)|only (?:in|inside|within|under|the)|standard library|stdlib"
    r"|(?:inside|within) (?:the|PATH|NAME)|(?:pure|plain|written in|it in) (?:python|sql|bash|sh)"
    r"|compatible|single (?:file|query|statement|script|command)|in[ -]place"
    r"|NUMBER (?:\S+ ){0,2}(?:memory|ram|disk|cores?|cpus?)|ceiling|quota|capped"
    r"|(?:linear|constant|logarithmic) (?:\S+ )?(?:time|space|memory)"
)
_preserves = _phrases(
    r"(?:keeps?|retains?|preserves?) (?:its|their|the|working|passing)|continues? to|as before"
    r"|as (?:it|they) (?:was|were|do|does)|left (?:in place|alone|as)"
    r"|(?:is|are) (?:fixed|frozen|locked|final)|stays?"
    r"|(?:must|should) still|not an option|we can not (?:\S+ ){1,2}any"
)
# Weaker signs. They count for more in a list, where rules are usually written.
_hints_at_limit = _phrases(r"only|without|no|nothing|never|, not|^(?:python|bash|node) NUMBER")
_listed_limit = _phrases(
    r"not|none|same|existing|original|keeps?|remains?|limit\S*|max\S*|minimal"
    r"|at (?:the )?most|budget|timeout"
    r"|(?:all|everything|every) (?:\S+ ){0,4}(?:in|inside|under|within)|is all|available"
    r"|(?:works?|runs?) (?:with|on|under|in|as)|deterministic|safe|allowed|ok to|fine"
)
_picks_means = _phrases(
    rf"(?:^|{_MODAL} )(?:use|be written in|(?:run|work) (?:as|on|in)|target)|must (?:work|run)"
)
_obliges = _phrases(rf"{_MODAL}|ensure|make sure|expect(?:ed|s)?|instead of|rather than")
_qualifies = _phrases(
    r"each|every|all|per|when|whenever|if|unless|with|that|which|whose|where|containing|named"
    r"|called|exactly|sorted|ordered|rounded|by|using|at least|ignoring|followed|columns?|keys?"
    r"|format|between"
)
_relates_specifics = _phrases(
    rf"{_VALUE} {_GAP}(?:to|into|as|from|in|on|for|at|against) {_GAP}{_VALUE}"
)
_observes = _phrases(
    rf"{_OBSERVES}|(?:{_MODAL}|will|to|not|and) (?:\S+ )?{_OBSERVE}|containing|printed|returned"
    r"|(?:tests?|checks?|suite|NAME|PATH|files?|rows?) (?:\S+ )?"
    r"(?:pass|exist|succeed|match|contain)"
    r"|(?:tests?|checks?|grader|checker|verifier|script|we|i) (?:will )?"
    r"(?:checks?|runs?|calls?|reads?|looks?|greps?|imports?|starts?|compares?|queries|expects?)"
    r"|(?:be|is|are) (?:checked|verified|tested|compared|graded|present|there|created|listed|gone)"
    r"|(?:verify|confirm|assert|check) (?:that|it|with|by|the|PATH|NAME)|exit (?:code|status)"
    r"|expected|mentions|ha(?:s|ve) (?:exactly )?NUMBER|green|comes back|echoes|gives|lists"
    r"|reads|reports|answers|finds|leaves|results in|ends? (?:with|up)"
    r"|success (?:means|is)|(?:done|correct|complete|finished) (?:when|if|once)|should (?:get|see)"
    rf"|(?:PATH|NAME|it|file|table|view|output|result|content|contents) (?:{_MODAL} )?(?:now )?"
    rf"(?:has|have|is|are|be) (?:\S+ ){{0,3}}{_VALUE}|with the (?:text|word|line|content|contents)"
)
_delivers = _phrases(
    r"(?:creat|writ|sav|stor|put|produc|generat|output|export|plac|print|install|dump|emit|load"
    r"|insert|convert|cop|mov|renam|append|implement|build|deliver)\S* (?:\S+ ){0,14}"
    r"(?:PATH|(?:as|to|into|named|called|table|view|function) NAME)"
)
_describes_artefact = _phrases(
    r"^(?:(?:a|an|the|NUMBER) (?:\S+ ){0,3})?(?:PATH|(?:table|view|file|named|called) NAME)"
    r" (?:with|in|at|has|of|showing|listing|holding|[,:])"
    r"|^(?:a|an|the) (?:\S+ ){1,2}PATH(?: \.)?$"
)
_names_test = _phrases(r"^(?:run )?(?:pytest|(?:npm|make|go|cargo|dbt) test) (?:PATH|NAME)")
_gives_value = _phrases("TEXT|NUMBER|EXAMPLE")
_names_place = _phrases("PATH|NAME")


def goal(statement: Statement) -> float:
    """A request, or a description of the end state."""
    shape = statement.shape
    if _opens_with_ban(shape) or statement.is_exhibit:
        return 0.0
    if _asks(shape):
        return 0.95 if statement.specifics else 0.9 if statement.topics else 0.8
    if _forbids(shape) or _bounds(shape) or _narrates(shape):
        return 0.4
    return 0.9 if statement.specifics else 0.8 if len(statement.topics) > 1 else 0.5


def requirements(statement: Statement) -> float:
    """A property of the result, beyond the bare request."""
    shape = statement.shape
    if _opens_with_ban(shape) or statement.is_exhibit:
        return 0.0
    if _obliges(shape):
        return 0.95 if statement.specifics else 0.75
    if _narrates(shape):
        return 0.4
    if _qualifies(shape) or _relates_specifics(shape):
        return 0.9 if statement.specifics else 0.7
    if _asks(shape):
        return 0.8 if len(statement.specifics) > 1 and _gives_value(shape) else 0.2
    return 0.85 if statement.specifics else 0.6


def constraints(statement: Statement) -> float:
    """A limit on scope or means. Naming the place to work is a weak limit too."""
    shape = statement.shape
    if _forbids(shape) or _bounds(shape):
        return 0.95 if statement.specifics else 0.9
    length = len(shape.removesuffix(" .").split())
    is_short = length < _SHORT_RULE_WORDS * (2 if statement.is_item else 1)
    if is_short and (_bounds_if_short(shape) or _preserves(shape)):
        return 0.9
    if is_short and statement.is_item and (_hints_at_limit(shape) or _listed_limit(shape)):
        return 0.8
    if _picks_means(shape):
        return 0.8 if statement.specifics else 0.7
    return 0.6 if is_short and _hints_at_limit(shape) else 0.0


def output(statement: Statement) -> float:
    """Something that a test could observe."""
    shape = statement.shape
    if _observes(shape):
        return 0.95 if statement.specifics else 0.7
    if _describes_artefact(shape) or statement.is_exhibit:
        return 0.9
    if _opens_with_ban(shape):
        return 0.0
    if _names_test(shape):
        return 0.85
    if _delivers(shape):
        return 0.85 if _gives_value(shape) else 0.7
    # Whatever the verb, a named thing beside its value or its source can be checked.
    if _names_place(shape) and _gives_value(shape):
        return 0.8
    if _relates_specifics(shape) or "TEXT" in shape:
        return 0.6
    return 0.2 if _names_place(shape) else 0.0


def _opens_with_ban(shape: str) -> bool:
    ban = _forbids(shape)
    return ban is not None and ban.start() == 0


def asks_only_vaguely(statements: list[Statement]) -> bool:
    """Whether the specifics are mere background, as in "I have `a.py` and `b.py`. Improve them"."""
    concrete = [
        s.shape
        for s in statements
        if s.specifics and not s.is_exhibit
        if not s.is_vague or (s.is_detailed and _observes(s.shape))
    ]
    if len(concrete) > 2 or any(_asks(s) or _obliges(s) or _speaks_of_test(s) for s in concrete):
        return False
    return any(statement.is_vague for statement in statements)


def names_a_place(statement: Statement) -> bool:
    return _names_place(statement.shape) is not None


DIMENSIONS = {
    "goal": goal,
    "requirements": requirements,
    "constraints": constraints,
    "output": output,
}
