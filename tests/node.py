"""Running an exported JavaScript bot in Node."""

import json
import os
import shutil
import subprocess

import pytest

_ANSWER_ALL = """
import { readFileSync } from "node:fs";
const { choose } = await import(process.argv[1]);
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((request) => choose(request))));
"""


def program(name):
    """The path of a program. Without it the test is skipped, or fails if CI=true."""
    give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
    return shutil.which(name) or give_up(f"{name} is not installed")


def run_node(script, module, text=""):
    """The JSON that a script prints. It finds the module's URL in `process.argv[1]`."""
    command = [program("node"), "--input-type=module", "-e", script, module.as_uri()]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def replies_in_node(module, requests):
    return run_node(_ANSWER_ALL, module, json.dumps(requests))
