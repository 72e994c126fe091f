"""One streamed call with the SDK's defaults; with `tenacity`, inside a loop of four."""

import sys

import openai
import tenacity

client = openai.OpenAI()


def call():
    messages = [{"role": "user", "content": "Hello"}]
    return list(client.chat.completions.create(model="gpt-6-astra", messages=messages, stream=True))


if "tenacity" in sys.argv:
    call = tenacity.retry(stop=tenacity.stop_after_attempt(4), wait=tenacity.wait_fixed(0.2))(call)
call()
