"""Writes spark_connect.binpb from the descriptors in the installed pyspark package."""

from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from pyspark.sql.connect.proto import base_pb2


def add(file: FileDescriptor, files: FileDescriptorSet) -> None:
    """Adds a file after those that it imports."""
    if all(known.name != file.name for known in files.file):
        for imported in file.dependencies:
            add(imported, files)
        file.CopyToProto(files.file.add())


protocol = FileDescriptorSet()
add(base_pb2.DESCRIPTOR, protocol)
Path(__file__).with_name("spark_connect.binpb").write_bytes(protocol.SerializeToString())
