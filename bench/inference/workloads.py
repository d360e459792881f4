"""What the engines are asked, and what a correct run looks like.

Each word and mark here is one token for SmolLM2, so a prompt's length is known without a
tokenizer. An engine that reports another length has used another template or cut the prompt.
"""

import re
from dataclasses import dataclass, replace
from random import Random

from harness import WrongRun
from inference import TEMPERATURE

PERSONA = "You write long stories."
WARM_UP = "Say hello."

_ORDER = "Write a very long story about this, in ten chapters."
_ORDER_TO_COPY = "Repeat the text above, word for word."
_TEMPLATE_TOKENS = 14  # ChatML around a system turn and a user turn.
_LEAST_SHARE = 0.9

_KINDS = "old young tired clever quiet brave poor proud gentle strange lonely famous"
_PEOPLE = "farmer doctor king queen teacher soldier painter hunter pilot judge monk nurse"
_DEEDS = "found lost sold painted carried stole repaired buried opened wanted dropped bought"
_THINGS = "map clock boat letter ring drum lamp key mirror basket sword book"
_PLACES = "river castle market forest bridge harbor tower garden school mountain church mill"
_SENTENCE = ["The", _KINDS, _PEOPLE, _DEEDS, "a", _THINGS, "near", "the", _PLACES]


@dataclass(frozen=True)
class Reply:
    """The counts that an engine reported for one reply."""

    prompt_tokens: int
    tokens: int


@dataclass(frozen=True)
class Outcome:
    replies: list[Reply]
    seconds: float


@dataclass(frozen=True)
class Workload:
    title: str
    prompts: int
    prompt_tokens: int
    """Of each prompt, with the template."""
    reply_tokens: int
    samples: int = 1
    """Of each prompt."""
    shared_tokens: int = 0
    """How many of the prompt's tokens are a start that all prompts have."""
    order: str = _ORDER
    temperature: float = TEMPERATURE

    def shrunk(self) -> "Workload":
        own = min(self.prompt_tokens - self.shared_tokens, 48)
        shared = min(self.shared_tokens, 48)
        return replace(
            self,
            prompts=min(self.prompts, 10),
            prompt_tokens=shared + own,
            shared_tokens=shared,
            reply_tokens=min(self.reply_tokens, 4),
        )

    def write_prompts(self, seed: str) -> list[str]:
        """The user messages. Those of two seeds part within their first few words."""
        random = Random(f"{self.title} {seed}")
        opening = _TEMPLATE_TOKENS + _length(PERSONA)
        shared = _events(random, self.shared_tokens - opening) if self.shared_tokens else ""
        own = self.prompt_tokens - opening - _length(shared) - _length(self.order)
        texts = (_events(random, own) for _ in range(self.prompts))
        return [f"{shared} {text} {self.order}".lstrip() for text in texts]

    def check(self, outcome: Outcome) -> None:
        count = self.prompts * self.samples
        if len(outcome.replies) != count:
            raise WrongRun(f"gave {len(outcome.replies)} replies instead of {count}")
        if wrong := {reply.prompt_tokens for reply in outcome.replies} - {self.prompt_tokens}:
            raise WrongRun(f"read prompts of {sorted(wrong)} tokens, not {self.prompt_tokens}")
        tokens, wanted = sum(reply.tokens for reply in outcome.replies), count * self.reply_tokens
        if not _LEAST_SHARE * wanted <= tokens <= wanted:
            raise WrongRun(f"generated {tokens} tokens instead of {wanted}")

    def speed(self, outcome: Outcome) -> float:
        """The tokens a second of a run, which must be correct."""
        self.check(outcome)
        written = sum(reply.tokens for reply in outcome.replies)
        return (self.counted_tokens if self.reply_tokens == 1 else written) / outcome.seconds

    @property
    def counted_tokens(self) -> int:
        """Those of the replies, or of the prompts where a reply is only one token."""
        each = self.prompt_tokens if self.reply_tokens == 1 else self.reply_tokens
        return self.prompts * self.samples * each


def _length(text: str) -> int:
    return len(re.findall(r"\w+|\S", text))


def _events(random: Random, tokens: int) -> str:
    """Random sentences, of which the last takes more adjectives to make up the length."""
    count, spare = divmod(tokens, len(_SENTENCE) + 1)
    last = _SENTENCE[:1] + [_KINDS] * spare + _SENTENCE[1:]
    assert count > 0, "the prompt is too short for a sentence"
    return " ".join(
        " ".join(random.choice(choices.split()) for choices in sentence) + "."
        for sentence in [_SENTENCE] * (count - 1) + [last]
    )


VOTE = Workload("vote", prompts=1, samples=8, prompt_tokens=300, reply_tokens=48)
BATCH = Workload("batch", prompts=64, prompt_tokens=524, shared_tokens=500, reply_tokens=8)
# Short prompts, so that these two measure generating more than reading.
EIGHT = Workload("eight", prompts=8, prompt_tokens=48, reply_tokens=128)
ONE = Workload("one", prompts=1, prompt_tokens=48, reply_tokens=128)
READ = Workload("read", prompts=1, prompt_tokens=2000, reply_tokens=1)
COPY = Workload(
    "copy", prompts=1, prompt_tokens=200, reply_tokens=128, order=_ORDER_TO_COPY, temperature=0
)
START = Workload("start", prompts=1, prompt_tokens=48, reply_tokens=1)
MEMORY = Workload("memory", prompts=8, prompt_tokens=448, reply_tokens=64)
WORKLOADS = {each.title: each for each in (VOTE, BATCH, EIGHT, ONE, READ, COPY, START, MEMORY)}
