"""A YAML file as plain data, with the line of every key.

Scalars stay text, for the settings types to convert: YAML's own guesses turn the country `NO` into false and
the postcode `01234` into an octal number.
"""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from driftmon.errors import ConfigError

KeyPath = tuple[str | int, ...]

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_MOST_VALUES = 200_000  # Aliases of aliases would otherwise multiply without bound.


class Problem(NamedTuple):
    line: int
    path: KeyPath
    message: str


class Document:
    def __init__(self, file: Path) -> None:
        self.lines: dict[KeyPath, int] = {(): 1}
        self.problems: list[Problem] = []
        self._values = 0
        try:
            root = yaml.compose(file.read_bytes(), yaml.SafeLoader)
            self.data = {} if root is None else self._convert(root, ())
        except OSError as error:
            raise ConfigError(f"{file}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            # The library's own message quotes the line, which may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            odd_space = re.search(b"\t|\xc2\xa0", file.read_bytes())
            hint = (
                "; the file holds a tab or a no-break space, where YAML needs plain ones" if odd_space else ""
            )
            raise ConfigError(f"{file}:{line}: not valid YAML: {error.problem}{hint}") from None
        except yaml.YAMLError:
            raise ConfigError(f"{file}: not readable as text; save it as UTF-8") from None
        except RecursionError:
            raise ConfigError(f"{file}: nested too deeply, or its aliases repeat too much") from None

    def _convert(self, node: yaml.Node, path: KeyPath) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise RecursionError
        self.lines.setdefault(path, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, path)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*path, index)) for index, item in enumerate(node.value)]
        return _VARIABLE.sub(lambda found: self._expand(found, path), node.value)

    def _convert_mapping(self, node: yaml.MappingNode, path: KeyPath) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                self.problems.append(Problem(line, path, "a key must be plain text"))
            elif key.tag.endswith(":merge"):
                for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if isinstance(parent, yaml.MappingNode):
                        inherited = self._convert(parent, path) | inherited
                    else:
                        self.problems.append(Problem(line, path, "<< takes a mapping"))
            elif key.value in own:
                self.problems.append(Problem(line, (*path, key.value), "is given twice"))
            else:
                self.lines[(*path, key.value)] = line
                empty = value.tag.endswith(":null")
                own[key.value] = None if empty else self._convert(value, (*path, key.value))
        # A key with no value keeps its default, except in a filter, where it asks for missing values.
        keep_empty = path[-1:] == ("where",)
        return {key: value for key, value in (inherited | own).items() if value is not None or keep_empty}

    def _expand(self, found: re.Match[str], path: KeyPath) -> str:
        escaped, name = found.groups()
        if escaped:
            return f"${{{name}}}"
        if name not in os.environ:
            self.problems.append(Problem(self.lines[path], path, f"the environment has no variable {name}"))
        return os.environ.get(name, found.group())
