"""Orders to one home partition, from an operator or another home. They travel as rerouted records."""

import msgspec

from stream.core.labels import OneLabel


class _Command(msgspec.Struct, tag=True, frozen=True):
    pass


class Seed(_Command, frozen=True):
    card: str
    history: bytes  # one CARD


class Forget(_Command, frozen=True):
    card: str


class Block(_Command, frozen=True):
    card: str
    reason: str


class Unblock(_Command, frozen=True):
    card: str
    reason: str


class Correction(_Command, frozen=True):
    """A label, with all that the home needs to book it if it has forgotten the decision."""

    sequence: int  # rises, so that a repeat is skipped
    entry: bytes  # one ENTRY, as it stood before this label
    model: str
    label: OneLabel


class LabelsComplete(_Command, frozen=True):
    """Every label up to this time has been sent."""

    through: int


class WrongDecisions(_Command, frozen=True):
    """Home 0 adds these up, so that one event asks for retraining however many homes there are."""

    model: str
    more: int


class Redriven(_Command, frozen=True):
    """So many dead letters were submitted again. Each ends a second time, which the books must allow for."""

    transactions: int
    labels: int


Command = Seed | Forget | Block | Unblock | Correction | LabelsComplete | WrongDecisions | Redriven

encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Command).decode
