import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def retrylab():
    def run(*arguments, codes=(0,)):
        done = subprocess.run([os.environ["RETRYLAB"], *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode in codes, done.stderr
        return done.stdout

    return run
