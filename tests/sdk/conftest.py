"""Starts `retrylab serve` for each test. RETRYLAB names the binary."""

import json
import os
import re
import subprocess
import urllib.request

import openai
import pytest

INSTANT = 'latency = { first_token = "0s", per_token = "0s", refusal = "0s" }'


class Mock:
    def __init__(self, base_url):
        self.base_url = base_url

    def client(self, api_key="sk-test", max_retries=0, **options):
        return openai.OpenAI(
            base_url=self.base_url,
            api_key=api_key,
            max_retries=max_retries,
            _strict_response_validation=True,
            **options,
        )

    def control(self, route, **body):
        url = self.base_url.removesuffix("/v1") + "/_mock/" + route
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, json.dumps(body).encode() if body else None, timeout=10) as reply:
            return json.load(reply)


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(settings='tier = "tier-1"', clock="manual"):
        path = tmp_path / f"server-{len(servers)}.toml"
        path.write_text(f"[server]\n{INSTANT}\n{settings}\n")
        command = [os.environ["RETRYLAB"], "serve", path, "--listen", "127.0.0.1:0", "--clock", clock]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return Mock(re.search(r"http://\S+/v1", servers[-1].stdout.readline())[0])

    yield start
    for server in servers:
        server.terminate()
        server.communicate(timeout=10)


@pytest.fixture
def mock(serve):
    return serve()


@pytest.fixture
def client(mock):
    return mock.client()
