# /// script
# requires-python = ">=3.10"
# dependencies = ["gepa==0.1.4", "ollama==0.6.1", "pyyaml==6.0.3"]
# ///
"""Runs GEPA on the cases, model, policy and number of model calls of one `eval tune`.

    bin/eval tune SUITE --model M --policy P --out tuned --json > tune.json
    uv run bench/gepa/compare.py SUITE tune.json --model M --policy P

GEPA rewrites the system prompt and the tools' descriptions, with M as its
reflecting model. `eval run` grades each of its candidates, and the grader's
reasons are its feedback.
"""

import argparse
import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gepa
import ollama
import yaml
from gepa.core.adapter import EvaluationBatch

SYSTEM = "(system prompt)"
Candidate = dict[str, str]


@dataclass
class Trial:
    right: bool
    request: str
    reply: str
    reason: str


class Adapter:
    """Grades GEPA's candidates, and counts every model call."""

    propose_new_texts = None

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.settings: dict[str, Any] = yaml.safe_load((options.suite / "suite.yaml").read_text())
        self.model_calls = 0
        # As in `eval tune`, a trial that has been run costs nothing again.
        self.trials: dict[tuple[str, str], Trial] = {}

    def seed_candidate(self) -> Candidate:
        tools = self.settings.get("tools") or json.loads((self.options.suite / self.settings["tools_file"]).read_text())
        functions = [tool.get("function", tool) for tool in tools]
        return {SYSTEM: self.settings.get("system", "")} | {f["name"]: f.get("description", "") for f in functions}

    def run(self, candidate: Candidate, ids: list[str]) -> list[Trial]:
        key = json.dumps(candidate, sort_keys=True)
        if new := sorted({case for case in ids if (key, case) not in self.trials}):
            for case, trial in self.run_eval(candidate, new).items():
                self.trials[key, case] = trial
        return [self.trials[key, case] for case in ids]

    def run_eval(self, candidate: Candidate, ids: list[str]) -> dict[str, Trial]:
        with tempfile.TemporaryDirectory() as scratch:
            suite, bundle = Path(scratch, self.options.suite.resolve().name), Path(scratch, "run.bundle")
            shutil.copytree(self.options.suite, suite, copy_function=shutil.copyfile)
            suite.chmod(0o700)
            descriptions = {name: text for name, text in candidate.items() if name != SYSTEM}
            settings = self.settings | {"system": candidate[SYSTEM], "descriptions": descriptions}
            (suite / "suite.yaml").write_text(json.dumps(settings, default=str, ensure_ascii=False))
            command = [self.options.eval, "run", suite, "--model", self.options.model, "--policy", self.options.policy]
            command += ["--db", Path(scratch, "run.db"), "--out", bundle, *(f"--id={case}" for case in ids)]
            finished = subprocess.run(command, capture_output=True, text=True, check=False)
            if not bundle.exists():
                sys.exit(finished.stderr)
            lines = [json.loads(line) for line in gzip.decompress(bundle.read_bytes()).splitlines()]
        trials, request = {}, ""
        for line in lines:
            if "case" in line:
                request = "\n".join(f"{m['role']}: {m['content']}" for m in line["case"]["body"]["messages"] if m["role"] != "system")
            elif "trial" in line and not (trial := line["trial"]).get("extra"):
                self.model_calls += trial["tally"].get("cost", {}).get("replies", 0)
                transcript = trial["transcript"]
                calls = [call for step in transcript.get("steps") or [] for call in step.get("accepted", [])]
                reply = json.dumps(calls) if calls else transcript.get("answer", "")
                trials[trial["case"]] = Trial(trial.get("grade") == "right", request, reply, trial.get("reason", ""))
        return trials

    def evaluate(self, batch: list[str], candidate: Candidate, capture_traces: bool = False) -> EvaluationBatch[Trial, str]:
        trials = self.run(candidate, batch)
        return EvaluationBatch([t.reply for t in trials], [float(t.right) for t in trials], trials if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: Candidate, eval_batch: EvaluationBatch[Trial, str], components_to_update: list[str]
    ) -> dict[str, list[dict[str, str]]]:
        records = [
            {"Inputs": t.request, "Generated Outputs": t.reply, "Feedback": "Right." if t.right else f"Wrong: {t.reason}"}
            for t in eval_batch.trajectories or []
        ]
        return dict.fromkeys(components_to_update, records)

    def reflect(self, prompt: str) -> str:
        self.model_calls += 1
        return ollama.chat(self.options.model, [{"role": "user", "content": prompt}], options={"seed": 1, "num_predict": 512}).message.content or ""


class Log:
    def log(self, message: str) -> None:
        print(message, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path, help="a folder with a suite.yaml")
    parser.add_argument("tuning", type=Path, help="the output of eval tune --json")
    parser.add_argument("--model", required=True)
    parser.add_argument("--policy", default="best")
    parser.add_argument("--eval", default="bin/eval", help="the program")
    options = parser.parse_args()
    tuning = json.loads(options.tuning.read_text())
    search, unseen = tuning["search_cases"], tuning["unseen_cases"]

    adapter = Adapter(options)
    seed = adapter.seed_candidate()
    before = adapter.run(seed, unseen)
    # If the tuning paid for a run after its edits, as many calls as the run before took are set aside for GEPA's.
    limit = tuning["model_calls"] - (adapter.model_calls if tuning["edits"] else 0)
    result = gepa.optimize(
        seed_candidate=seed, trainset=search[::2], valset=search[1::2], adapter=adapter, reflection_lm=adapter.reflect,
        stop_callbacks=lambda state: adapter.model_calls >= limit or state.i >= limit, logger=Log(), seed=1,
    )  # fmt: skip
    after = adapter.run(result.best_candidate, unseen)
    report = {
        "unseen": len(unseen),
        "tune": {"before": tuning["before"]["k"], "after": tuning["after"]["k"], "model_calls": tuning["model_calls"]},
        "gepa": {"before": sum(t.right for t in before), "after": sum(t.right for t in after), "model_calls": adapter.model_calls},
        "gepa_edits": {name: text for name, text in result.best_candidate.items() if text != seed[name]},
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
