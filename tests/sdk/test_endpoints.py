"""The Python SDK, with strict response validation, completes every endpoint."""

import datetime
import enum
import json
import uuid
from typing import Literal

import jsonschema
import openai
import pydantic
import pytest

MODEL = "gpt-6-astra"
MESSAGES = [{"role": "user", "content": "Hello, world"}]


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Step(pydantic.BaseModel):
    colour: Colour
    kind: Literal["step"]
    code: str = pydantic.Field(pattern=r"^[A-Z]{2}-\d{3,}$")
    weight: float = pydantic.Field(gt=0, lt=0.5)
    count: int = pydantic.Field(ge=10, multiple_of=7)
    id: uuid.UUID
    due: datetime.datetime
    parent: "Step | None"
    children: "list[Step]"


class Plan(pydantic.BaseModel):
    title: str = pydantic.Field(min_length=10)
    steps: list[Step] = pydantic.Field(min_length=2)


def test_chat(client):
    raw = client.chat.completions.with_raw_response.create(model=MODEL, messages=MESSAGES, n=2)
    reply = raw.parse()
    assert [len(choice.message.content.split()) for choice in reply.choices] == [16, 16]
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (3, 32)
    assert raw.headers["x-ratelimit-reset-requests"] == "120ms"
    assert reply._request_id.startswith("req_")


def test_chat_stream(client):
    options = {"stream_options": {"include_usage": True}, "max_completion_tokens": 5}
    chunks = list(client.chat.completions.create(model=MODEL, messages=MESSAGES, stream=True, **options))
    assert len("".join(it.choices[0].delta.content or "" for it in chunks[:-1]).split()) == 5
    assert chunks[-2].choices[0].finish_reason == "length"
    assert chunks[-1].usage.completion_tokens == 5


def test_chat_structured_output(client):
    request = {"model": MODEL, "messages": MESSAGES, "response_format": Plan}
    plan = client.chat.completions.parse(**request).choices[0].message.parsed
    assert len(plan.steps) == 2
    with client.chat.completions.stream(**request) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == plan


def test_chat_tool_call_and_the_turn_after_it(client):
    request = {"model": MODEL, "tools": [openai.pydantic_function_tool(Plan)]}
    with client.chat.completions.stream(messages=MESSAGES, tool_choice="required", **request) as stream:
        [call] = stream.get_final_completion().choices[0].message.tool_calls
    assert isinstance(call.function.parsed_arguments, Plan)
    named = {"type": "function", "function": {"name": "Plan"}}
    message = client.chat.completions.create(messages=MESSAGES, tool_choice=named, **request).choices[0].message
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "done"}
    reply = client.chat.completions.create(messages=[*MESSAGES, message, result], **request)
    assert reply.choices[0].finish_reason == "stop"


def test_responses(client):
    reply = client.responses.create(model=MODEL, input="Hello", instructions="Be brief", service_tier="flex")
    assert (reply.status, len(reply.output_text.split()), reply.usage.output_tokens) == ("completed", 16, 16)
    assert (reply.instructions, reply.service_tier) == ("Be brief", "flex")
    cut = client.responses.create(model=MODEL, input=MESSAGES, max_output_tokens=3)
    assert cut.incomplete_details.reason == "max_output_tokens"


def test_responses_stream(client):
    with client.responses.stream(model=MODEL, input="Hello") as stream:
        text = "".join(it.delta for it in stream if it.type == "response.output_text.delta")
        assert text == stream.get_final_response().output_text != ""


def test_responses_structured_output(client):
    plan = client.responses.parse(model=MODEL, input="Hello", text_format=Plan).output_parsed
    assert len(plan.steps) == 2
    with client.responses.stream(model=MODEL, input="Hello", text_format=Plan) as stream:
        assert stream.get_final_response().output_parsed == plan


def test_responses_tool_call_and_the_turn_after_it(client):
    tool = {"type": "function", "name": "plan", "parameters": Plan.model_json_schema(), "strict": False}
    request = {"model": MODEL, "tools": [tool]}
    named = {"type": "function", "name": "plan"}
    with client.responses.stream(input="Hello", tool_choice=named, **request) as stream:
        streamed = "".join(it.delta for it in stream if it.type == "response.function_call_arguments.delta")
    [call] = client.responses.create(input="Hello", tool_choice="required", **request).output
    assert Plan.model_validate_json(call.arguments) == Plan.model_validate_json(streamed)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "done"}
    assert client.responses.create(input=[*MESSAGES, call, result], **request).output_text


def tangle(size):
    """Types that each may hold any other."""
    links = {f"t{n}": {"anyOf": [{"$ref": f"#/$defs/t{n}"}, {"type": "null"}]} for n in range(size)}
    node = {"type": "object", "properties": links, "required": list(links)}
    return {"$defs": dict.fromkeys(links, node), "$ref": "#/$defs/t0"}


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "exclusiveMinimum": -5, "exclusiveMaximum": -3},
        {"type": "integer", "minimum": 2.5, "multipleOf": 1.5},
        {"type": "number", "minimum": 0.25, "maximum": 0.3},
        {"type": "number", "exclusiveMinimum": 1e6, "multipleOf": 0.25},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": "^(ab|c)+x?[^a-z]$", "minLength": 9},
        {"type": "string", "pattern": r"^\w+@\S+\.(com|org)$"},
        {"type": "string", "format": "email"},
        {"type": ["null", "boolean"]},
        {"type": "array", "items": {"type": "string"}, "minItems": 12, "uniqueItems": True},
        {"type": "array", "items": {"type": "integer", "maximum": 0}, "minItems": 3, "uniqueItems": True},
        {"type": "array", "items": {"enum": [1, "a", None]}, "minItems": 3, "uniqueItems": True},
        {"type": "array", "prefixItems": [{"type": "integer"}, {"const": "x"}], "items": False},
        {"type": "array", "items": {"type": "string"}, "maxItems": 0},
        {"type": "object", "required": ["a"], "additionalProperties": {"type": "integer"}},
        {"allOf": [{"properties": {"a": {"type": "integer"}}}, {"properties": {"a": {"minimum": 9}}}]},
        {"oneOf": [False, {"type": "integer"}]},
        {"type": "object", "properties": {"next": {"$ref": "#"}}},
        {
            "$defs": {"base": {"type": "object", "required": ["id"]}},
            "allOf": [{"$ref": "#/$defs/base"}],
            "properties": {"owner": {"$ref": "#/$defs/base"}},
            "required": ["owner"],
        },
        tangle(12),
    ],
)
def test_json_fits_its_schema_by_an_independent_validator(client, schema):
    response_format = {"type": "json_schema", "json_schema": {"name": "value", "schema": schema}}
    reply = client.chat.completions.create(model=MODEL, messages=MESSAGES, response_format=response_format)
    value = json.loads(reply.choices[0].message.content)
    jsonschema.validate(value, schema, format_checker=jsonschema.FormatChecker())


def test_embeddings(mock, client):
    request = {"model": "text-embedding-3-small", "input": ["one", "two"], "dimensions": 64}
    floats = client.embeddings.create(encoding_format="float", **request)
    # By default the SDK asks for base64, which its own strict validation would refuse as no list.
    decoded = openai.OpenAI(base_url=mock.base_url, api_key="sk-test").embeddings.create(**request)
    assert len(floats.data[1].embedding) == 64
    assert decoded.data[1].embedding == pytest.approx(floats.data[1].embedding, rel=1e-6)


def test_models(client):
    assert [model.id for model in client.models.list()] == [MODEL]
    assert client.models.retrieve("ft:team/model 1").id == "ft:team/model 1"


def test_files(client):
    content = bytes(range(256))
    ids = [client.files.create(file=(f"é{n}.bin", content), purpose="user_data").id for n in range(3)]
    assert [file.id for file in client.files.list(limit=2, order="asc")] == ids
    assert list(client.files.list(purpose="batch")) == []
    assert client.files.retrieve(ids[0]).filename == "é0.bin"
    assert client.files.content(ids[0]).content == content
    assert client.files.delete(ids[0]).deleted
    with pytest.raises(openai.NotFoundError):
        client.files.retrieve(ids[0])


@pytest.mark.parametrize(
    ("endpoint", "body", "reply_type"),
    [
        ("/v1/chat/completions", {"messages": MESSAGES}, openai.types.chat.ChatCompletion),
        ("/v1/responses", {"input": "Hello, world"}, openai.types.responses.Response),
        ("/v1/embeddings", {"input": "Hello, world"}, openai.types.CreateEmbeddingResponse),
    ],
)
def test_batches(serve, endpoint, body, reply_type):
    mock = serve('tier = "tier-1"\nbatch_queue = 6\nbatch_turnaround = "1h"')
    client = mock.client()
    line = {"custom_id": "a", "method": "POST", "url": endpoint, "body": {"model": MODEL, **body}}
    file = client.files.create(file=("in.jsonl", json.dumps(line).encode()), purpose="batch")
    order = {"input_file_id": file.id, "endpoint": endpoint, "completion_window": "24h"}
    first, second, third = [client.batches.create(**order, metadata={"n": str(n)}) for n in range(3)]
    assert client.batches.retrieve(third.id).errors.data[0].code == "token_limit_exceeded"
    assert client.batches.cancel(second.id).status == "cancelling"
    mock.control("clock", advance="1h")
    assert [it.status for it in client.batches.list(limit=2)] == ["failed", "cancelled", "completed"]
    result = json.loads(client.files.content(client.batches.retrieve(first.id).output_file_id).text)
    assert reply_type.model_validate(result["response"]["body"]).model == MODEL
