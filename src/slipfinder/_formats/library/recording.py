"""What `slipfinder record` wrote."""

from typing import Any

from slipfinder._errors import check_version
from slipfinder._formats.conversation import Conversation, Record
from slipfinder._formats.format import Format, holds
from slipfinder._formats.wire.conversation import conversation_on
from slipfinder._formats.wire.tape import Tape

VERSION = 1


def is_recording(record: Any) -> bool:
    return holds(record, "recording_version", "tape")


def tape_of(record: Record) -> Tape:
    check_version(record["recording_version"], VERSION, "the recording")
    return Tape.unpack(record["tape"])


def _read(record: Record) -> list[Conversation]:
    chat = conversation_on(tape_of(record))
    chat.notes += record["notes"]
    return [chat]


FORMATS = [Format("recording", is_recording, _read)]
