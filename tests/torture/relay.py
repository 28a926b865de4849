"""A TCP relay on loopback, whose links can be cut and frozen."""

import contextlib
import socket
import threading

LOOPBACK = "127.0.0.1"


class Link:
    """One client's connection, and ours to the broker for it. Each direction has a thread."""

    def __init__(self, client: socket.socket, server: socket.socket, flowing: threading.Event) -> None:
        self._ends = (client, server)
        self._flowing = flowing
        self._threads = [
            threading.Thread(target=self._pump, args=ends) for ends in ((client, server), (server, client))
        ]
        for end in self._ends:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for thread in self._threads:
            thread.start()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()
        self.cut()

    def cut(self) -> None:
        """What was on its way is lost."""
        for end in self._ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def is_over(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def close(self) -> None:
        for thread in self._threads:
            thread.join()
        for end in self._ends:
            end.close()


class Relay:
    def __init__(self, broker_port: int, port: int = 0) -> None:
        self._broker = (LOOPBACK, broker_port)
        self._listener = socket.create_server((LOOPBACK, port))
        self.port: int = self._listener.getsockname()[1]
        self._flowing = threading.Event()
        self._flowing.set()
        self._lock = threading.Lock()  # Guards the next two.
        self._refusing = False
        self._links: list[Link] = []
        self._acceptor = threading.Thread(target=self._accept)
        self._acceptor.start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):  # Closing the relay ends the wait with an error.
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    self._admit(client)

    def _admit(self, client: socket.socket) -> None:
        for link in [link for link in self._links if link.is_over()]:
            link.close()
            self._links.remove(link)
        if not self._refusing:
            with contextlib.suppress(OSError):  # The broker may be down.
                self._links.append(Link(client, socket.create_connection(self._broker), self._flowing))
                return
        client.close()

    def freeze(self) -> None:
        """Links stay open, and carry nothing."""
        self._flowing.clear()

    def cut(self) -> None:
        """Ends every link, and each new one."""
        with self._lock:
            self._refusing = True
            for link in self._links:
                link.cut()

    def mend(self) -> None:
        with self._lock:
            self._refusing = False
        self._flowing.set()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.cut()
        self.mend()
        for link in self._links:
            link.close()
