"""Runs generated writers and readers against an in-memory Kafka, and prints what each read really did.

Each folder given has a `writer.py` and a `reader.py`. A read is a `print` on a line of its own. One that raises is
noted and passed over, so that it hides no later read, unless the reader itself handles the error.
"""

import ast
import itertools
import json
import sys
import types
from pathlib import Path

sent = []


class KafkaProducer:
    def __init__(self, value_serializer=lambda value: value):
        self.serialize = value_serializer

    def send(self, topic, value):
        sent.append(self.serialize(value))


def kafka_consumer(topic, value_deserializer=lambda value: value):
    return [types.SimpleNamespace(value=value_deserializer(value)) for value in sorted(set(sent))]


class Watch(ast.NodeTransformer):
    def visit_Try(self, node):
        return node

    def visit_Expr(self, node):
        if not ast.unparse(node).startswith("print("):
            return node
        read, line = ast.unparse(node.value.args[0]), node.lineno
        return ast.parse(f"try: note({line}, {read})\nexcept KeyError: raised.add({line})").body


def load(path, **names):
    module = sys.modules[path.stem] = types.ModuleType(path.stem)
    vars(module).update(names)
    exec(ast.unparse(Watch().visit(ast.parse(path.read_text()))), vars(module))  # noqa: S102
    return module


def run(folder):
    sent.clear()
    raised, found, passed = set(), set(), set()
    writer = load(folder / "writer.py")
    for flags in itertools.product([[], [1]], repeat=3):
        for name in vars(writer):
            if name.startswith("publish"):
                getattr(writer, name)(*flags)

    def note(line, value):
        passed.add(line)
        if value is not None:
            found.add(line)

    reader = load(folder / "reader.py", raised=raised, note=note, print=lambda value: None)
    for x, y in itertools.product([False, True], repeat=2):
        reader.run({"x": x, "y": y})
    return {"raised": sorted(raised), "found": sorted(found), "passed": sorted(passed)}


sys.modules["kafka"] = types.SimpleNamespace(KafkaProducer=KafkaProducer, KafkaConsumer=kafka_consumer)
print(json.dumps([run(Path(folder)) for folder in sys.argv[1:]]))
