"""`python -m benchmarks [TOPIC...]` times each interface beside its peer or floor and prints the ratios."""

import pkgutil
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
    for topic in sys.argv[1:] or topics:
        print(f"\n{topic}", flush=True)
        for name, value, goal, detail in import_module(f"benchmarks.{topic}").run():
            print(f"  {name:<60} {value:>9.4g}  goal {goal:<8} {detail}", flush=True)
