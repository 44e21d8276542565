"""The body of tests/bench/embedded. Its arguments are the folder of the build, Ollama's program, and the rounds."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from to_llama_cpp import convert

MODEL = "HuggingFaceTB/SmolLM3-3B"
QUESTION = "tests/evals/tuning/ask-false-bridge-toll.yaml"
THREADS = 2
WRITTEN = 48
# About 500 tokens that stop in the middle of a sentence, so that the model has more to write.
TEXT = Path("LICENSE-APACHE").read_text()[500:3100].rsplit(" ", 1)[0]


def main() -> None:
    build, program, rounds = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    os.environ["RAYON_NUM_THREADS"] = str(THREADS)
    # The first fetches the model if need be, and brings its file into memory.
    answers = [run_json(["tests/evals/run", "--baton", str(build / "baton"), "--json", f"embedded/{MODEL}", QUESTION])]
    answers.append(run_json(["tests/evals/run", "--baton", str(build / "baton"), "--json", f"embedded/{MODEL}", QUESTION]))

    rates: dict[str, list[dict[str, Any]]] = {"ours": [], "Ollama": [], "candle": []}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        gguf = Path(folder) / "model.gguf"
        convert(cached_model(), gguf)
        with ollama(program, gguf) as address:
            for _ in range(rounds):
                rates["ours"].append(run_json([str(build / "examples/speed"), "ours", str(gguf), TEXT, str(WRITTEN)]))
                rates["Ollama"].append(ollama_rates(address))
        rates["candle"].append(run_json([str(build / "examples/speed"), "candle", str(gguf), TEXT, str(WRITTEN)]))

    print("| | Prompt | Read a second | Written a second | Peak memory |\n|---|---|---|---|---|")
    for side, runs in rates.items():
        read, write = (statistics.median(run[key] for run in runs) for key in ("read", "write"))
        memory = f"{runs[0]['peak'] / 1e9:.1f} GB" if "peak" in runs[0] else ""
        print(f"| {side} | {runs[0]['tokens']} | {read:.1f} | {write:.1f} | {memory} |")
    answer = answers[-1]["scenarios"][0]
    print(f"\nA checked answer from a cold start: {answer['seconds']:.0f} s, {answers[-1]['peak'] / 1e9:.1f} GB")
    print(*answer["posts"], sep="\n")


def run_json(command: list[str]) -> dict[str, Any]:
    """The JSON that ends the command's output, with the command's peak memory in bytes."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = "".join(process.stdout or [])
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed:\n{output}")
    return {**json.loads(output[output.index("{") :]), "peak": usage.ru_maxrss * 1024}


def cached_model() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "baton"
    return next(Path(os.environ.get("BATON_CACHE", usual)).glob(f"models/{MODEL.replace('/', '--')}-*/*.gguf"))


@contextmanager
def ollama(program: str, gguf: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {**os.environ, "HOME": str(gguf.parent), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    settings["OLLAMA_MODELS"] = str(gguf.with_name("models"))
    with subprocess.Popen([program, "serve"], env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while subprocess.run([program, "list"], env=settings, capture_output=True, check=False).returncode != 0:
                if time.monotonic() > deadline:
                    sys.exit("Ollama did not start")
            gguf.with_name("Modelfile").write_text(f"FROM {gguf}\n")
            create = [program, "create", "bench", "--file", str(gguf.with_name("Modelfile"))]
            subprocess.run(create, env=settings, capture_output=True, check=True)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def ollama_rates(address: str) -> dict[str, Any]:
    """By its own clock. It unloads the model afterwards, so that no round finds the prompt cached."""
    options = {"num_thread": THREADS, "num_predict": WRITTEN, "temperature": 0}
    body = {"model": "bench", "prompt": TEXT, "raw": True, "stream": False, "keep_alive": 0, "options": options}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{address}/api/generate", json.dumps(body).encode()) as response:
        told = json.load(response)
    return {
        "tokens": told["prompt_eval_count"],
        "read": told["prompt_eval_count"] / told["prompt_eval_duration"] * 1e9,
        "write": told["eval_count"] / told["eval_duration"] * 1e9,
    }


if __name__ == "__main__":
    main()
