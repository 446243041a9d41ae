"""delay.py PORT SERVER_PORT: a proxy that makes a local server as slow as `distant_store.py`."""

import asyncio
import sys
import time
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress

DELAY, BANDWIDTH, CHUNK = 0.03, 80e6, 1 << 20


async def relay(source: StreamReader, sink: StreamWriter, is_answer: bool, asked: set[int]) -> None:
    """Passes one direction on. `asked` holds an item while a request awaits its answer."""
    free = 0.0
    with closing(sink), suppress(ConnectionError):
        while data := await source.read(CHUNK):
            free = max(free, time.monotonic()) + len(data) / BANDWIDTH
            if is_answer and asked:
                free += DELAY
                asked.clear()
            elif not is_answer:
                asked.add(0)
            if (wait := free - time.monotonic()) > 1e-3:
                await asyncio.sleep(wait)
            sink.write(data)
            await sink.drain()


async def connect(requests: StreamReader, client: StreamWriter) -> None:
    answers, server = await asyncio.open_connection("127.0.0.1", int(sys.argv[2]), limit=CHUNK)
    asked: set[int] = set()
    await asyncio.gather(relay(requests, server, False, asked), relay(answers, client, True, asked))


async def main() -> None:
    port = int(sys.argv[1])
    listener = await asyncio.start_server(connect, "127.0.0.1", port, limit=CHUNK, backlog=1024)
    await listener.serve_forever()


asyncio.run(main())
