"""`python -m benchmarks [TOPIC...]` times each interface beside its peer or floor and prints the ratios."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import benchmarks

NOT_TOPICS = {"__main__", "harness", "peers"}

topics = [
    module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name not in NOT_TOPICS
]
if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(topics):
        sys.exit(f"unknown topic {unknown.pop()}; choose from {', '.join(topics)}")
    if len(chosen := sys.argv[1:] or topics) > 1:
        # A process each, so that none inherits another's peak memory.
        sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", topic]) != 0 for topic in chosen))
    print(f"\n{chosen[0]}", flush=True)
    for name, value, goal, detail in import_module(f"benchmarks.{chosen[0]}").run():
        print(f"  {name:<72} {value:>9.4g}  {f'goal {goal}' if goal else '':<13} {detail}", flush=True)
