"""A proxy before one of the scenarios' servers, which can refuse, cut or watch what passes."""

import contextlib
import random
import socket
import threading
import time
from collections.abc import Callable, Iterator

from .kube import PATIENCE
from .servers import host

_SLOW_DOWN = b"HTTP/1.1 503 Slow Down\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


class Proxy:
    def __init__(self, listener: socket.socket, server: int) -> None:
        self.port: int = listener.getsockname()[1]
        # The share of requests that are throttled, and of the pieces of answers that are lost.
        self.fault_rate, self.faults = 0.0, 0
        # Called with what a client has sent, once the server has it and before any answer passes.
        # A ConnectionError from it cuts the client off. Any other error fails the test.
        self.watch: Callable[[bytes], None] = lambda _: None
        # Given what a client has sent, each says whether to cut that client off. With the first,
        # the server gets the request. With the second it does not, and its end stays open.
        self.loses_answer: Callable[[bytes], bool] = lambda _: False
        self.loses_request: Callable[[bytes], bool] = lambda _: False
        self._listener, self._server, self._random = listener, server, random.Random(1)

    def serve(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                ends = client, socket.create_connection((host(), self._server))
                turn = threading.Lock()
                for direction in (self._requests, self._answers):
                    threading.Thread(
                        target=self._pass, args=(direction, ends, turn), daemon=True
                    ).start()

    def _pass(
        self, direction: Callable[..., None], ends: tuple[socket.socket, ...], turn: threading.Lock
    ) -> None:
        try:
            with contextlib.suppress(OSError):
                direction(*ends, turn)
        finally:
            for end in ends:
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
            ends[direction == self._answers].close()

    def _show(self, data: bytes) -> None:
        try:
            self.watch(data)
        except ConnectionError:
            raise
        except OSError as error:
            # It would otherwise pass for a broken connection.
            raise AssertionError("the proxy's watcher failed") from error

    def _strikes(self) -> bool:
        strikes = self._random.random() < self.fault_rate
        self.faults += strikes
        return strikes

    def _requests(self, client: socket.socket, server: socket.socket, turn: threading.Lock) -> None:
        while data := client.recv(1 << 20):
            if b" HTTP/1.1\r\n" in data[:2000] and self._strikes():
                return client.sendall(_SLOW_DOWN)
            if self.loses_request(data):
                client.shutdown(socket.SHUT_RDWR)
                return time.sleep(PATIENCE)
            with turn:
                if self.loses_answer(data):
                    client.shutdown(socket.SHUT_RDWR)
                server.sendall(data)
                self._show(data)
        return None

    def _answers(self, client: socket.socket, server: socket.socket, turn: threading.Lock) -> None:
        while (data := server.recv(1 << 20)) and not self._strikes():
            with turn:
                client.sendall(data)


@contextlib.contextmanager
def before(server: int) -> Iterator[Proxy]:
    with socket.create_server((host(), 0)) as listener:
        proxy = Proxy(listener, server)
        threading.Thread(target=proxy.serve, daemon=True).start()
        yield proxy
        listener.shutdown(socket.SHUT_RDWR)
