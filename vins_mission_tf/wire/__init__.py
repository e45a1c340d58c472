"""CDR bytes to and from samples. Messages are never built as objects."""

import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from ..errors import InputError, MessageError
from ..ports import Input, Output
from . import cloud, commands, decode, encode, mavros, pico, px4, witnesses

DECODERS: decode.Decoders = {
    **decode.DECODERS,
    **cloud.DECODERS,
    **commands.DECODERS,
    **witnesses.DECODERS,
    **pico.DECODERS,
}
ENCODERS: encode.Encoders = {
    **encode.ENCODERS,
    **cloud.ENCODERS,
    **mavros.ENCODERS,
    **px4.ENCODERS,
    **pico.ENCODERS,
}


def receiver(port: Input[Any], msgtype: str, *twins: Input[Any]) -> Callable[[bytes, int], None]:
    """What a host calls with each message's bytes and receipt time. It counts the bad ones.

    `twins` are other chains' inputs for the same parameter, which share the decoding.
    """
    readable = DECODERS[port.kind]
    if msgtype not in readable:
        raise InputError(f"its type is {msgtype}, not {' or '.join(readable)}")
    options = {name: value for name, value in port.options.items() if value is not None}
    read = partial(readable[msgtype], **options) if options else readable[msgtype]
    ports = (port, *twins)

    def receive(raw: bytes, now: int) -> None:
        try:
            sample = read(raw)
        except MessageError as error:
            reason = str(error)
        except (struct.error, IndexError):
            reason = "message is cut short"
        else:
            for each in ports:
                each.deliver(sample, now)
            return
        for each in ports:
            each.drop(reason)

    return receive


def encoder(port: Output[Any]) -> Callable[[Any], bytes]:
    encode_sample: Callable[[Any], bytes] = ENCODERS[port.msgtype](*port.frames)
    return encode_sample
