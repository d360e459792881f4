"""Every way in which our requests may differ from an SDK's, and why.

A row must occur, with these values, in each case that it names (all cases if it names none),
apart from those in its `but`.
docs/providers.md tells users the same.
"""

from typing import Any, NamedTuple
from unittest.mock import ANY

from cases import PICTURES
from toolbox import PARAMETERS

ABSENT = "(absent)"
# The two requests of the tool loop count as a case each.
TOOL_LOOP = ("tools_offered", "tools_answered")
ANSWERED = TOOL_LOOP[1:]
EACH_PICTURE = [
    (case, index, picture)
    for case, pictures in PICTURES.items()
    for index, picture in enumerate(pictures)
]


class Difference(NamedTuple):
    place: str
    sdk: Any
    ours: Any
    reason: str
    cases: tuple[str, ...] = ()
    but: tuple[str, ...] = ()

    def holds_in(self, case):
        return (not self.cases or case in self.cases) and case not in self.but


def accept(sdk):
    reason = "One reader takes events, JSON lines and plain JSON, so we accept any type."
    return Difference("headers.accept", sdk, "*/*", reason)


CHAT_FORMAT = "body.response_format", "body.response_format.json_schema"


def loose_schemas(field, form):
    """What OpenAI and Mistral share: a schema that strict mode cannot hold goes as written."""
    reason = "Strict mode would refuse this schema or change its meaning, so it goes as written."
    loose = ("schema_optional", "schema_described_ref", "schema_keywords")
    return [
        Difference(f"{form}.strict", True, False, reason, (*loose, "schema_map")),
        Difference(f"{form}.schema.additionalProperties", False, ABSENT, reason, loose),
        Difference(
            f"{form}.schema.properties.extra.additionalProperties",
            False,
            ABSENT,
            reason,
            ("schema_keywords",),
        ),
        Difference(
            field,
            ANY,
            ABSENT,
            "OpenAI's form wants an object at the root. Any other schema is checked locally.",
            ("schema_list",),
        ),
    ]


def openai_schemas(field, form):
    """OpenAI's SDK rewrites a schema further than Mistral's."""
    inlined = "The SDK copies the definition in to satisfy strict mode, which we leave off here."
    city = f"{form}.schema.properties.city"
    return [
        *loose_schemas(field, form),
        Difference(
            f"{form}.schema.required",
            ["name", "note"],
            ["name"],
            "The SDK makes every field required. An optional one stays optional with us.",
            ("schema_optional",),
        ),
        Difference(f"{city}.$ref", ABSENT, "#/$defs/name", inlined, ("schema_described_ref",)),
        Difference(f"{city}.type", "string", ABSENT, inlined, ("schema_described_ref",)),
    ]


def in_each_call(field, values, reason):
    """A difference in both calls of the model's turn. `values` has a pair for each."""
    return [
        Difference(f"body.messages.1.tool_calls.{index}.{field}", sdk, ours, reason, ANSWERED)
        for index, (sdk, ours) in enumerate(values)
    ]


CALLS_SENT_BACK = [
    *in_each_call(
        "function.arguments",
        [('{"city": "Kraków"}', '{"city":"Kraków"}'), ('{"city": "Łódź"}', '{"city":"Łódź"}')],
        "We keep arguments parsed, so that any provider can take them, and write the same JSON.",
    ),
    *in_each_call(
        "index", [(0, ABSENT), (1, ABSENT)], "It only tells the pieces of a stream apart."
    ),
]

UNSET = "The SDK writes out the fields of its parsed reply that hold nothing."
CAP = "Only OpenAI's own host gets the new name: compatible servers refuse or ignore it."
OPENAI = [
    accept("application/json"),
    *openai_schemas(*CHAT_FORMAT),
    Difference("body.max_completion_tokens", 64, ABSENT, CAP, ("sampling",)),
    Difference("body.max_tokens", ABSENT, 64, CAP, ("sampling",)),
    *CALLS_SENT_BACK,
    *in_each_call("function.parsed_arguments", [(None, ABSENT)] * 2, UNSET),
    *(
        Difference(f"body.messages.1.{field}", None, ABSENT, UNSET, ANSWERED)
        for field in ("annotations", "audio", "function_call", "parsed", "refusal")
    ),
]

RESPONSES = [
    accept("application/json"),
    *openai_schemas("body.text", "body.text.format"),
    Difference("body.store", ABSENT, False, "By default OpenAI would keep each response."),
]

MISTRAL = [
    accept("text/event-stream"),
    *loose_schemas(*CHAT_FORMAT),
    Difference("body.messages.2.prefix", False, ABSENT, "False is the default.", ("conversation",)),
    Difference("body.messages.1.prefix", False, ABSENT, "False is the default.", ANSWERED),
    *CALLS_SENT_BACK,
    *(
        Difference(
            f"body.messages.0.content.{index}.image_url",
            picture.data_url(),
            {"url": picture.data_url()},
            "The SDK's example has the bare address. Its types also take OpenAI's object.",
            (case,),
        )
        for case, index, picture in EACH_PICTURE
    ),
]

OVERFLOW = "A prompt or reply that overflows the window must be reported, not silently cut."
OLLAMA = [
    accept("application/json"),
    Difference("body.truncate", ABSENT, False, OVERFLOW),
    Difference("body.shift", ABSENT, False, OVERFLOW),
    Difference("body.tools", [], ABSENT, "An empty list means the same as none.", but=TOOL_LOOP),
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


def respelled(snake, camel, value, *cases, place="body.generationConfig.thinkingConfig"):
    reason = "The SDK leaves these names in snake case. Google's JSON takes either spelling."
    return [
        Difference(f"{place}.{snake}", value, ABSENT, reason, cases),
        Difference(f"{place}.{camel}", ABSENT, value, reason, cases),
    ]


def inline_data(case, index, picture):
    place = f"body.contents.0.parts.{index}.inlineData"
    url_safe = picture.base64().replace("+", "-").replace("/", "_")
    reason = "The SDK writes Base64 in the alphabet for URLs. Google's JSON takes either alphabet."
    return [
        Difference(f"{place}.data", url_safe, picture.base64(), reason, (case,)),
        *respelled("mime_type", "mimeType", picture.media_type, case, place=place),
    ]


DECLARATIONS = "body.tools.0.functionDeclarations"
TOOL_SCHEMA = "parameters_json_schema", "parametersJsonSchema", PARAMETERS, *TOOL_LOOP
THINKING = ("think_true", "think_low", "think_medium", "think_high", "budget_true", "budget_low")
GEMINI = [
    Difference("path.1", "v1", "v1beta", "Names such as gemini-flash-latest exist only there."),
    Difference(
        "body.generationConfig",
        {},
        ABSENT,
        "An empty object means the same as none.",
        (
            "plain",
            "conversation",
            "headers",
            "context_size",
            "prefixed_model",
            "tuned_model",
            *PICTURES,
        ),
    ),
    Difference(
        "body.systemInstruction.role",
        "user",
        ABSENT,
        "The role is optional, and the instruction is not a turn.",
        ("conversation",),
    ),
    *respelled("include_thoughts", "includeThoughts", True, *THINKING, *TOOL_LOOP),
    *respelled("thinking_level", "thinkingLevel", "LOW", "think_false", "think_low"),
    *respelled("thinking_level", "thinkingLevel", "MEDIUM", "think_medium"),
    *respelled("thinking_level", "thinkingLevel", "HIGH", "think_high", *TOOL_LOOP),
    *respelled("thinking_budget", "thinkingBudget", -1, "budget_true"),
    *respelled("thinking_budget", "thinkingBudget", 0, "budget_false"),
    *respelled("thinking_budget", "thinkingBudget", 1024, "budget_low"),
    *respelled(*TOOL_SCHEMA, place=f"{DECLARATIONS}.0"),
    *respelled(*TOOL_SCHEMA, place=f"{DECLARATIONS}.1"),
    *(row for shown in EACH_PICTURE for row in inline_data(*shown)),
]
