"""Optimises a DSPy program for a job, and asks it the test rows."""

import json
import sys
from contextlib import redirect_stdout
from enum import Enum
from typing import Any

import dspy
from dspy import lm15

from optimisers.job import Job, Row

OPTIMISERS = ("random search", "MIPROv2")
ADAPTERS = ("chat", "JSON")
_CANDIDATES = 2
_TRIALS = 5
VALIDATION_ROWS = 12
_TOKENS_OF_AN_ANSWER = 100
_TOKENS_OF_A_PROPOSAL = 250
# A trace of fields is a good example from this F1, since few are wholly right.
_GOOD_ENOUGH = 0.6


def _language_model(address: str, model: str) -> Any:
    """It is declared to take schemas, or the JSON adapter could not hold its replies to a form."""
    access = lm15.AccessPolicy(
        provider="bench",
        supports=lm15.EndpointSupport(complete=True, stream=True),
        auth_modes=("bearer",),
        base_url=f"{address}/v1",
    )
    lm15.register_provider(
        lm15.ProviderDefinition.chat(access, compat=lm15.OpenAIChatCompat.preset("ollama")),
        supports=lm15.ModelSupport(response_schema=True),
        replace=True,
    )
    return dspy.LM(
        f"bench/{model}", api_key="none", temperature=0.0, max_tokens=_TOKENS_OF_AN_ANSWER
    )


def _signature(job: Job) -> Any:
    names = job.names()
    form: Any
    if job.has_fields:
        form = dict[str, str]
        instructions = (
            "Copy the details of the text, in its own words. Leave out what it does not say. "
            f"The keys are: {', '.join(names)}."
        )
    else:
        # A `Literal` would be written out again after each task, where no cache can hold it.
        labels = Enum("Label", {name: name for name in names})  # type: ignore[misc]
        form = labels
        instructions = "Label the text."
    fields = {"text": (str, dspy.InputField()), "answer": (form, dspy.OutputField())}
    return dspy.Signature(fields, instructions)


def _score(example: Any, prediction: Any, _trace: object = None) -> float:
    if not isinstance(example.answer, dict):
        return float(example.answer == prediction.answer.value)
    wanted, given = (
        {(name, value.strip().lower()) for name, value in answer.items() if value.strip()}
        for answer in (example.answer, prediction.answer)
    )
    return 2 * len(wanted & given) / max(len(wanted) + len(given), 1)


def _example(job: Job, row: Row) -> Any:
    answer = json.loads(row.answer) if job.has_fields else row.answer
    return dspy.Example(text=row.task, answer=answer).with_inputs("text")


def connect(address: str, model: str, adapter: str) -> None:
    """Forgets all replies, so that each optimiser pays for its own."""
    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=True)
    dspy.cache.reset_memory_cache()
    # Its fallback is the other adapter, at twice the calls.
    chat = dspy.ChatAdapter(use_json_adapter_fallback=False)
    dspy.configure(
        lm=_language_model(address, model),
        adapter=chat if adapter == "chat" else dspy.JSONAdapter(),
        max_errors=sys.maxsize,
        # One request at a time is Ollama's fastest way with prompts that share their start.
        num_threads=1,
    )


def with_fixed_examples(job: Job) -> Any:
    """A program that needs no calls, on which the adapters are compared."""
    examples = [_example(job, row) for row in job.training[VALIDATION_ROWS:]]
    return dspy.LabeledFewShot().compile(dspy.Predict(_signature(job)), trainset=examples)


def optimise(job: Job, optimiser: str) -> Any:
    examples = [_example(job, row) for row in job.training]
    rows = {"valset": examples[:VALIDATION_ROWS], "trainset": examples[VALIDATION_ROWS:]}
    program = dspy.Predict(_signature(job))
    with redirect_stdout(sys.stderr):
        if optimiser == "random search":
            return dspy.BootstrapFewShotWithRandomSearch(
                _score, num_candidate_programs=_CANDIDATES, metric_threshold=_GOOD_ENOUGH
            ).compile(program, **rows)
        return dspy.MIPROv2(
            _score,
            prompt_model=dspy.settings.lm.copy(max_tokens=_TOKENS_OF_A_PROPOSAL),
            auto=None,
            num_candidates=_CANDIDATES + 2,
            metric_threshold=_GOOD_ENOUGH,
        ).compile(program, num_trials=_TRIALS, minibatch=False, **rows)


def answer(program: Any, task: str) -> str | None:
    """None if DSPy could not read the reply."""
    try:
        found = program(text=task).answer
    except dspy.utils.exceptions.AdapterParseError:
        return None
    return json.dumps(found) if isinstance(found, dict) else str(found.value)
