"""The Python SDK raises the right error for each refusal, and waits as it is told."""

import openai
import pytest

CHAT = {"model": "gpt-6-astra", "messages": [{"role": "user", "content": "Hello"}]}
RESPONSE = {"model": "gpt-6-astra", "input": "Hello"}


@pytest.mark.parametrize(
    ("error", "raised", "code"),
    [
        ("rpm", openai.RateLimitError, "rate_limit_exceeded"),
        ("tpm", openai.RateLimitError, "rate_limit_exceeded"),
        ("rpd", openai.RateLimitError, "rate_limit_exceeded"),
        ("tpd", openai.RateLimitError, "rate_limit_exceeded"),
        ("too_large", openai.RateLimitError, "rate_limit_exceeded"),
        ("slow_down", openai.RateLimitError, "slow_down"),
        ("quota", openai.RateLimitError, "insufficient_quota"),
        ("overloaded", openai.InternalServerError, "server_is_overloaded"),
        ("server_error", openai.InternalServerError, None),
        ("no_access", openai.NotFoundError, "model_not_found"),
        ("invalid", openai.BadRequestError, "context_length_exceeded"),
        ("connection", openai.APIConnectionError, None),
        ("timeout", openai.APITimeoutError, None),
    ],
)
def test_typed_errors(mock, error, raised, code):
    client = mock.client(timeout=0.3 if error == "timeout" else 30)
    mock.control("faults", next=2, error=error)
    for create, request in [(client.chat.completions.create, CHAT), (client.responses.create, RESPONSE)]:
        with pytest.raises(openai.APIError) as caught:
            create(**request)
        assert (caught.type, caught.value.code) == (raised, code)


def test_a_wrong_key(serve):
    mock = serve('tier = "tier-1"\nkeys = ["sk-right"]')
    assert mock.client("sk-right").responses.create(**RESPONSE).output_text
    with pytest.raises(openai.AuthenticationError):
        mock.client("sk-wrong").models.list()


def test_an_oversized_body(client):
    with pytest.raises(openai.APIStatusError) as caught:
        client.responses.create(model="gpt-6-astra", input="x" * (40 << 20))
    assert caught.value.status_code == 413


@pytest.mark.parametrize("after_first_token", [False, True])
def test_an_error_inside_a_stream(mock, client, after_first_token):
    mock.control("faults", next=2, error="stream_error", after_first_token=after_first_token)
    for create, request in [(client.chat.completions.create, CHAT), (client.responses.create, RESPONSE)]:
        stream, events = create(stream=True, **request), []
        with pytest.raises(openai.APIError) as caught:
            events.extend(stream)
        assert caught.value.code == "server_is_overloaded"
        assert (len(events) > 8) == after_first_token


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
def test_it_waits_as_told_and_then_passes(serve, form):
    # One request each 2 s: the SDK's own first backoff, at most 0.5 s, would be refused again.
    mock = serve(f'rpm = 30\ntpm = "1M"\nwindow = "2s"\nretry_after = "{form}"', clock="real")
    client = mock.client(max_retries=1)
    client.chat.completions.create(**CHAT)
    client.chat.completions.create(**CHAT)
    _, refused, retried = mock.control("requests")["requests"]
    assert (refused["status"], retried["status"]) == (429, 200)
    assert retried["time"] - refused["time"] >= refused["retry_after"] - 0.002


def test_x_should_retry_stops_it(mock):
    mock.control("faults", next=3, error="quota", should_retry=False)
    with pytest.raises(openai.RateLimitError):
        mock.client(max_retries=2).chat.completions.create(**CHAT)
    assert mock.control("stats")["requests"] == 1
