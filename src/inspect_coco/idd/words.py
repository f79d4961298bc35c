"""The English that the rubric knows. No word earns anything alone: see `filler`."""

from __future__ import annotations


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def any_of(words: frozenset[str]) -> str:
    """A regular expression for one of the words."""
    return f"(?:{'|'.join(sorted(words))})"


def third_person(verb: str) -> str:
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x")) else "s")


DETERMINERS = word_set(
    """the a an this that these those each every all any some both either other another its their
    your our my his her it they them you we i me us there which what who whose anything everything
    nothing something else same such"""
)
PREPOSITIONS = word_set(
    """of in to for with on at by from as into onto under over above below between inside outside
    within per via through across against after before during about than up out off down like
    until beside using"""
)
CONJUNCTIONS = word_set(
    "and or but so if when whenever then while where unless because once nor how why also please"
)
AUXILIARIES = word_set(
    "is are was were be been being has have had do does did will would can could may might am"
)
GLUE = DETERMINERS | PREPOSITIONS | CONJUNCTIONS | AUXILIARIES

MODALS = word_set("must should shall ought")
LIMITERS = word_set(
    """not no never only avoid avoiding without exactly always forbidden prohibited disallowed
    unchanged untouched unmodified intact solely exclusively refrain"""
)
ACTIONS = word_set(
    """add aggregate allow analyse analyze append apply archive assemble build calculate change
    check clone collect combine commit compile complete compress compute configure connect convert
    copy correct count create debug decode decrypt deduplicate define delete deliver deploy design
    determine develop disable document download draft drop dump edit emit enable encode encrypt
    ensure execute export expose extend extract fetch fill filter find finish fix flatten format
    generate get give grant identify implement import initialise initialize insert install join
    launch list load make mask merge migrate modify move normalise normalize open output overwrite
    parse patch place plot populate port prepare print produce provide publish push put query read
    recover reduce register remove rename render repair replace report reproduce resolve restore
    return reverse revert revoke rewrite run save say scan schedule search select send serve set
    show solve sort split start stop store summarise summarize support tag tell touch train
    transform translate turn unpack update upgrade upload use validate verify write"""
)
# Verbs for what a test can observe.
OBSERVATIONS = word_set(
    """appear assert compare compile confirm consist contain display equal exist exit expect fail
    hold include match output parse pass print produce raise respond return say see show succeed
    throw verify yield"""
)
VERBS = ACTIONS | OBSERVATIONS | word_set("keep leave preserve stay remain accept reject need want")
OBSERVES = frozenset(map(third_person, OBSERVATIONS))
INFLECTED = frozenset(map(third_person, VERBS))

# Words about instructions, of which headings and keyword lists are made.
META = word_set(
    """acceptance accomplish achieve aim assumptions background behavior behaviour boundaries
    boundary checkable constraint constraints context criteria criterion definition deliverable
    deliverables description desired details done end expectation expectations expected
    functional goal goals guardrail guardrails guidelines instruction instructions intended intent
    least limit limitation limitations limits mandatory measurable met mission most non-goals note
    notes objective objectives outcome outcomes overview purpose require required requirement
    requirements requires restrict restricted restriction restrictions rule rules safety satisfied
    satisfy scope spec specific specification state steps success successful successfully summary
    sure task testable testing validation verifiable verification verified violate violated
    accurate actual assertion assertions concise concrete condition conditions deterministic
    explicit explicitly given guarantee idempotent important invariant necessary precise precisely
    reliable reproducible strict strictly"""
)
# Nouns that fit any task, so they say nothing about this one.
GENERIC = word_set(
    """agent answer app application bug bugs code command content contents data directory error
    errors example examples file files folder format function input inputs issue issues order
    output outputs problem problems program project result results script solution status stuff
    system test tests text thing things valid value values work works
    column columns database directories line lines path row rows schema todo table tables"""
)
NUMBERS = word_set(
    """zero one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty
    fifty hundred thousand million twice"""
)
# Tools and formats that pin a choice down, though less than a name or a value does.
TECHNOLOGIES = word_set(
    """ascii awk bash csv curl docker git grep html http java javascript jq json jsonl markdown
    node npm numpy pandas parquet pdf png posix postgres pytest python rust sed snowflake sql
    sqlite stderr stdin stdout toml tsv typescript unittest utc xml yaml"""
)
BARE_FILE_NAMES = word_set("changelog dockerfile makefile readme")

VOCABULARY = GLUE | MODALS | LIMITERS | VERBS | INFLECTED | META | GENERIC
