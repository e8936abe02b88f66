"""Where the state is kept: Redis, or a SQLite file in the data folder."""

from tagrec.settings import Settings
from tagrec.store.base import Store


def open_store(settings: Settings) -> Store:
    if settings.redis:
        from tagrec.store.redis import RedisStore

        return RedisStore(settings.redis.get_secret_value(), settings.name)
    from tagrec.store.sqlite import SqliteStore

    return SqliteStore(settings.data_file("store.sqlite"))
