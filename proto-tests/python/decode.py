"""Decodes framed values with Confluent's deserializers.

Standard input is one JSON object: the registry's URL, the values in base64, and for
Protobuf a message's full name. Each value is printed as a line of JSON.
"""

import base64
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, json_format, message_factory
from grpc_tools import protoc  # type: ignore[import-untyped]

CONTEXT = SerializationContext("topic", MessageField.VALUE)
# The default strategy asks for an API that only Confluent's own registry has.
CONFIG = {"subject.name.strategy.type": "TOPIC"}


def avro(client: SchemaRegistryClient) -> Callable[[bytes], object]:
    deserializer = AvroDeserializer(client, conf=CONFIG)
    return lambda value: deserializer(value, CONTEXT)


def protobuf(text: str, name: str) -> Callable[[bytes], object]:
    """Compiles the registered text with protoc, as a consumer's build would."""
    with tempfile.TemporaryDirectory() as directory:
        source, compiled = Path(directory, "s.proto"), Path(directory, "s.bin")
        source.write_text(text)
        includes = [f"-I{directory}", f"-I{Path(protoc.__file__).parent / '_proto'}"]
        flags = ["--include_imports", f"-o{compiled}", str(source)]
        assert protoc.main(["protoc", *includes, *flags]) == 0
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes())
    message = message_factory.GetMessages(files.file)[name]
    deserializer = ProtobufDeserializer(message, CONFIG)
    return lambda value: json_format.MessageToDict(
        deserializer(value, CONTEXT), always_print_fields_with_no_presence=True
    )


def plain(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def main() -> None:
    request = json.load(sys.stdin)
    client = SchemaRegistryClient({"url": request["url"]})
    values = [base64.b64decode(value) for value in request["values"]]
    if request["message"] is None:
        decode = avro(client)
    else:
        schema = client.get_schema(int.from_bytes(values[0][1:5], "big"))
        decode = protobuf(str(schema.schema_str), request["message"])
    for value in values:
        print(json.dumps(decode(value), default=plain))


if __name__ == "__main__":
    main()
