"""Every way in which our requests may differ from an SDK's, and why.

A row must occur, with these values, in each case that it names (all cases if it names none).
docs/providers.md tells users the same.
"""

from typing import Any, NamedTuple
from unittest.mock import ANY

ABSENT = "(absent)"


class Difference(NamedTuple):
    place: str
    sdk: Any
    ours: Any
    reason: str
    cases: tuple[str, ...] = ()


def accept(sdk):
    reason = "One reader takes events, JSON lines and plain JSON, so we accept any type."
    return Difference("headers.accept", sdk, "*/*", reason)


FORMAT = "body.response_format.json_schema"


def loose_schemas():
    """What OpenAI and Mistral share: a schema that strict mode cannot hold goes as written."""
    reason = "Strict mode would refuse this schema or change its meaning, so it goes as written."
    loose = ("schema_optional", "schema_described_ref", "schema_keywords")
    return [
        Difference(f"{FORMAT}.strict", True, False, reason, (*loose, "schema_map")),
        Difference(f"{FORMAT}.schema.additionalProperties", False, ABSENT, reason, loose),
        Difference(
            f"{FORMAT}.schema.properties.extra.additionalProperties",
            False,
            ABSENT,
            reason,
            ("schema_keywords",),
        ),
        Difference(
            "body.response_format",
            ANY,
            ABSENT,
            "OpenAI's form wants an object at the root. Any other schema is checked locally.",
            ("schema_list",),
        ),
    ]


CAP = "Only OpenAI's own host gets the new name: compatible servers refuse or ignore it."
INLINED = "The SDK copies the definition in to satisfy strict mode, which we leave off here."
CITY = f"{FORMAT}.schema.properties.city"
OPENAI = [
    accept("application/json"),
    *loose_schemas(),
    Difference("body.max_completion_tokens", 64, ABSENT, CAP, ("sampling",)),
    Difference("body.max_tokens", ABSENT, 64, CAP, ("sampling",)),
    Difference(
        f"{FORMAT}.schema.required",
        ["name", "note"],
        ["name"],
        "The SDK makes every field required. An optional one stays optional with us.",
        ("schema_optional",),
    ),
    Difference(f"{CITY}.$ref", ABSENT, "#/$defs/name", INLINED, ("schema_described_ref",)),
    Difference(f"{CITY}.type", "string", ABSENT, INLINED, ("schema_described_ref",)),
]

MISTRAL = [
    accept("text/event-stream"),
    *loose_schemas(),
    Difference("body.messages.2.prefix", False, ABSENT, "False is the default.", ("conversation",)),
]

OVERFLOW = "A prompt or reply that overflows the window must be reported, not silently cut."
OLLAMA = [
    accept("application/json"),
    Difference("body.truncate", ABSENT, False, OVERFLOW),
    Difference("body.shift", ABSENT, False, OVERFLOW),
    Difference("body.tools", [], ABSENT, "An empty list means the same as none."),
]

VERSION = "The SDK's API version has no `temperature` or `top_p`; ours has both."
KEY_HEADER = "The API version that we use is documented with `x-api-key`."
ANTHROPIC = [
    accept("application/json"),
    Difference("headers.anthropic-version", "2026-10-21", "2023-06-01", VERSION),
    Difference("headers.authorization", "Bearer not-a-real-key", ABSENT, KEY_HEADER),
    Difference("headers.x-api-key", ABSENT, "not-a-real-key", KEY_HEADER),
    Difference("body.temperature", ABSENT, 0.2, VERSION, ("sampling",)),
    Difference("body.temperature", ABSENT, 0, VERSION, ("zeros",)),
    Difference("body.top_p", ABSENT, 0.9, VERSION, ("sampling",)),
    Difference(
        "body.output_config",
        ANY,
        ABSENT,
        "The SDK closes a free-form object, which leaves only `{}`. We check it locally.",
        ("schema_map",),
    ),
]


def respelled(snake, camel, value, *cases):
    reason = "The SDK leaves these names in snake case. Google's JSON takes either spelling."
    place = "body.generationConfig.thinkingConfig"
    return [
        Difference(f"{place}.{snake}", value, ABSENT, reason, cases),
        Difference(f"{place}.{camel}", ABSENT, value, reason, cases),
    ]


THINKING = ("think_true", "think_low", "think_medium", "think_high", "budget_true", "budget_low")
GEMINI = [
    Difference("path.1", "v1", "v1beta", "Names such as gemini-flash-latest exist only there."),
    Difference(
        "body.generationConfig",
        {},
        ABSENT,
        "An empty object means the same as none.",
        ("plain", "conversation", "headers", "context_size", "prefixed_model", "tuned_model"),
    ),
    Difference(
        "body.systemInstruction.role",
        "user",
        ABSENT,
        "The role is optional, and the instruction is not a turn.",
        ("conversation",),
    ),
    *respelled("include_thoughts", "includeThoughts", True, *THINKING),
    *respelled("thinking_level", "thinkingLevel", "LOW", "think_false", "think_low"),
    *respelled("thinking_level", "thinkingLevel", "MEDIUM", "think_medium"),
    *respelled("thinking_level", "thinkingLevel", "HIGH", "think_high"),
    *respelled("thinking_budget", "thinkingBudget", -1, "budget_true"),
    *respelled("thinking_budget", "thinkingBudget", 0, "budget_false"),
    *respelled("thinking_budget", "thinkingBudget", 1024, "budget_low"),
]
