"""Messages to and from Firesteel: the lengths of a header and a body, JSON, and the body."""

from __future__ import annotations

import json
import os
import socket
import struct
from typing import Any

Header = dict[str, Any]

_LENGTHS = struct.Struct(">IQ")
_BUFFER_BYTES = 64 << 10


class Connection:
    def __init__(self, folder: str) -> None:
        # A socket's path may have only about 100 bytes, and the folder's may have more.
        descriptor = os.open(folder, os.O_RDONLY)
        with socket.socket(socket.AF_UNIX) as channel:
            try:
                channel.connect(f"/proc/self/fd/{descriptor}/socket")
            finally:
                os.close(descriptor)
            self._input = channel.makefile("rb", _BUFFER_BYTES)
            self._output = channel.makefile("wb", _BUFFER_BYTES)

    def send(self, header: Header, body: bytes = b"") -> None:
        """It leaves with the next `receive` at the latest."""
        text = json.dumps(header).encode()
        self._output.write(_LENGTHS.pack(len(text), len(body)) + text)
        self._output.write(body)

    def receive(self) -> tuple[Header, bytes]:
        self._output.flush()
        header, body = _LENGTHS.unpack(self._read(_LENGTHS.size))
        return json.loads(self._read(header)), self._read(body)

    def _read(self, count: int) -> bytes:
        data: bytes = self._input.read(count)
        if len(data) < count:
            raise EOFError("Firesteel has closed the connection")
        return data
