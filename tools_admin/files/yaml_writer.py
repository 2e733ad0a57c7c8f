"""Writing YAML that means the same to every reader.

An export is known again by its exact text (`reader.is_as_exported`), so the layout must stay as it
is. The library's writer in C is quicker, but cannot make it.
"""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

# Anything else is quoted, since YAML 1.1 and 1.2 disagree on NO, 1:30, 0o7, 1e3 and more.
PLAIN_IN_BOTH = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[^\W\d_][\w ./-]*\Z")


class Unambiguous(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> Any:
        style = None if PLAIN_IN_BOTH.match(value) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", value, style=style)

    def number(self, value: float) -> Any:
        # YAML 1.1 needs the dot in 1.0e-05.
        written = re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
        return self.represent_scalar("tag:yaml.org,2002:float", written)


Unambiguous.add_representer(str, Unambiguous.text)
Unambiguous.add_multi_representer(float, Unambiguous.number)
Unambiguous.add_representer(float, Unambiguous.number)


def as_yaml(content: dict[str, Any] | list[Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = Unambiguous
    yaml.default_flow_style, yaml.width = False, 1_000_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(content, text)
    return text.getvalue()
