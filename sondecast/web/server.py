"""The HTTP server, on a thread of its own."""

import socket
import threading
from pathlib import Path

import uvicorn

from sondecast.domain.errors import SondecastError
from sondecast.web.account_file import AccountFile
from sondecast.web.app import create_app
from sondecast.web.backend import Backend
from sondecast.web.guard import is_loopback
from sondecast.web.settings import WebSettings

_GRACE_SECONDS = 2


class WebServer:
    """With a `data_dir`, people stay signed in across a restart."""

    def __init__(
        self,
        settings: WebSettings,
        backend: Backend,
        data_dir: Path | None = None,
        account_file: AccountFile | None = None,
    ) -> None:
        self._settings = settings
        self._port = settings.port
        config = uvicorn.Config(
            create_app(settings, backend, data_dir, account_file),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
        )
        self._server = uvicorn.Server(config)
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._settings.host, self._settings.host)
        scheme = "https" if self._settings.certificate else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{self._port}"

    def start(self) -> None:
        try:
            self._server.config.load()
        except OSError as error:
            raise SondecastError(f"web.certificate and web.key are not a matching PEM pair: {error}") from error
        listener = self._listen()
        self._port = listener.getsockname()[1]
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="web", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        if self._thread:
            self._thread.join(_GRACE_SECONDS + 1)

    def _listen(self) -> socket.socket:
        host, port = self._settings.host, self._settings.port
        try:
            family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
            if not self._settings.sign_in and not is_loopback(str(address[0])):
                raise SondecastError(
                    f"The page will not listen on {host} without sign-in. Add a user with `sondecast account NAME`, "
                    "or set web.host to 127.0.0.1."
                )
            listener = socket.create_server(address, family=family, backlog=512)
        except OSError as error:
            raise SondecastError(
                f"The page cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
            ) from error
        # Accepted sockets inherit this. Without it, each reply on a kept connection waits 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
