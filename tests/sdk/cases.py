"""The settings under comparison, as a brain writes them. Each provider gives its SDK's spelling."""

import base64
import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pydantic

KEY = "not-a-real-key"
TASK = 'Name a café in "Kraków".'
TEXT = "Café Młynek\nis one ☕"
PERSONA = "You are brief."
FOLLOW_UP = "Are you sure?"
STOP = ["\n\n", "END"]
HEADERS = {"X-Team": "docs"}
CHOICES = ["yes", "no"]


class Picture(NamedTuple):
    path: Path
    media_type: str

    def base64(self):
        return base64.b64encode(self.path.read_bytes()).decode()

    def data_url(self):
        return f"data:{self.media_type};base64,{self.base64()}"


PNG = Picture(Path(__file__).resolve().with_name("pictures") / "red_square.png", "image/png")
JPEG = Picture(PNG.path.with_name("blue_circle.jpg"), "image/jpeg")


@dataclass(frozen=True)
class Case:
    """Keys of the layer and of the model entry, what the model answers, and the task's pictures."""

    layer: dict = field(default_factory=dict)
    entry: dict = field(default_factory=dict)
    reply: str = TEXT
    follow_up: bool = False
    pictures: tuple[Picture, ...] = ()

    def layers(self):
        last = {"Name": "last", "Prompt": "%%TASK%%", **self.layer}
        if not self.follow_up:
            return [last]
        first = {"Name": "first", "Prompt": "%%TASK%%"}
        return [first, {**last, "Task": FOLLOW_UP, "Context": "lineage"}]

    def turns(self):
        """The conversation of the last call, without the persona."""
        turns = [("user", TASK), ("assistant", self.reply), ("user", FOLLOW_UP)]
        return turns if self.follow_up else turns[:1]

    def messages(self, with_pictures):
        """`with_pictures(text, pictures)` gives the fields of a message that shows pictures."""
        if self.pictures:
            return [{"role": "user", **with_pictures(TASK, self.pictures)}]
        persona = [("system", self.layer["Persona"])] if "Persona" in self.layer else []
        return [{"role": role, "content": text} for role, text in persona + self.turns()]


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def model_of(schema):
    """`schema` as a class, the form in which an SDK applies its own rewriting to it."""

    class Model(pydantic.RootModel[Any]):
        @classmethod
        def model_json_schema(cls, *_, **__):
            return copy.deepcopy(schema)

    Model.__name__ = "reply"
    return Model


STRING = {"type": "string"}
CHOICE = {"type": "string", "enum": CHOICES}
WRAPPED_CHOICE = record(answer=CHOICE)

# Each schema, with a reply that fits it.
SCHEMAS = {
    "schema": (
        record(name=STRING, owner=record(age={"type": "integer"})),
        '{"name":"Młynek","owner":{"age":40}}',
    ),
    "schema_bounds": (
        record(
            stars={"type": "integer", "description": "A rating", "minimum": 1, "maximum": 5},
            tags={"type": "array", "items": STRING, "minItems": 2},
        ),
        '{"stars":4,"tags":["a","b"]}',
    ),
    "schema_keywords": (
        record(
            day={"type": "string", "format": "date"},
            link={"type": "string", "format": "uri-reference"},
            code={"type": "string", "pattern": "^[a-z]+$"},
            extra={**record(a=STRING), "minProperties": 1},
        ),
        '{"day":"2026-01-02","link":"/a","code":"x","extra":{"a":"b"}}',
    ),
    "schema_optional": (
        {**record(name=STRING, note=STRING), "required": ["name"]},
        '{"name":"Młynek"}',
    ),
    "schema_described_ref": (
        {
            **record(city={"$ref": "#/$defs/name", "description": "Where it is"}),
            "$defs": {"name": STRING},
        },
        '{"city":"Kraków"}',
    ),
    "schema_map": ({"type": "object", "additionalProperties": STRING}, '{"a":"b"}'),
    "schema_list": ({"type": "array", "items": STRING}, '["a","b"]'),
}

PICTURES = {"png": (PNG,), "jpeg": (JPEG,), "two_pictures": (JPEG, PNG)}

# Every provider is compared on all of these.
COMMON = {
    "plain": Case(),
    "conversation": Case({"Persona": PERSONA}, follow_up=True),
    "sampling": Case({"Temperature": 0.2, "TopP": 0.9, "MaxTokens": 64, "Stop": STOP, "Seed": 7}),
    "zeros": Case({"Temperature": 0, "Seed": 0}),
    "think_true": Case({"Think": True}),
    "think_false": Case({"Think": False}),
    "think_low": Case({"Think": "low"}),
    "think_medium": Case({"Think": "medium"}),
    "think_high": Case({"Think": "high"}),
    **{name: Case({"Schema": schema}, reply=reply) for name, (schema, reply) in SCHEMAS.items()},
    "choices": Case({"Choices": CHOICES}, reply='{"answer":"yes"}'),
    "confidence": Case({"Confidence": True}),
    "confidence_choices": Case({"Confidence": True, "Choices": CHOICES}, reply='{"answer":"yes"}'),
    "headers": Case(entry={"Headers": HEADERS}),
    "context_size": Case(entry={"ContextSize": 8192}),
    **{name: Case(pictures=pictures) for name, pictures in PICTURES.items()},
}
