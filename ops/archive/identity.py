"""Ties an archive to one deployment."""

from aiokafka import TopicPartition

from model_build.archive.catalogue import Catalogue
from model_build.archive.folder import Archive
from schemas.refusal import Refusal
from stream import deployment
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.compacted import read_compacted
from stream.kafka.reader import Reader
from stream.settings import Place


async def catalogue_of(place: Place, admin: Admin) -> Catalogue:
    """That of an empty archive of this deployment."""
    if not (records := await deployment.read(place, admin)):
        raise Refusal(f"no worker has run as {place.prefix} at {place.broker}; start `fraudgate worker`")
    async with Reader.open(place) as reader:
        keys = await read_compacted(reader, TopicPartition(place.topic(Role.DEPLOYMENT), 0))
    return Catalogue(prefix=place.prefix, founding=next(iter(keys)).decode(), deployment=records)


def check_owner(archive: Archive, ours: Catalogue) -> None:
    if archive.catalogue.founding != ours.founding:
        raise Refusal(
            f"{archive.root} belongs to another deployment, with the prefix {archive.catalogue.prefix}; "
            "give that one's --broker and --prefix, or name another folder"
        )
