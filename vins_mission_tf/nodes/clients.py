"""Connects a chain's clients to other nodes' services. Nothing here waits."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node

from ..errors import InputError
from ..ports import Client, OnReply
from .topics import message_class


class _Call(NamedTuple):
    client: Any
    future: Any
    deadline_ns: int
    on_reply: OnReply


class Clients:
    def __init__(self, node: Node, ports: Sequence[Client]) -> None:
        self._open: list[_Call] = []
        for port in ports:
            try:
                client = node.create_client(message_class(port.srvtype), port.service)
            except InputError as error:
                port.trouble = str(error)
            else:
                port.ready = client.service_is_ready
                port.call = partial(self._call, client, port.timeout)

    def _call(
        self, client: Any, timeout: int, fields: Mapping[str, object], on_reply: OnReply
    ) -> None:
        future = client.call_async(client.srv_type.Request(**fields))
        self._open.append(_Call(client, future, time.monotonic_ns() + timeout, on_reply))

    def deliver_replies(self, now: int) -> None:
        for call in list(self._open):
            if call.future.done() or time.monotonic_ns() > call.deadline_ns:
                self._open.remove(call)
                call.client.remove_pending_request(call.future)
                call.on_reply(call.future.result() if call.future.done() else None, now)
