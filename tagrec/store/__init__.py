"""Where the state is kept: one Redis, a Redis Cluster, or a SQLite file in the data folder."""

from tagrec.settings import Settings
from tagrec.store.store import Store


def open_store(settings: Settings) -> Store:
    if settings.redis:
        from tagrec.store.redis import RedisShards

        return Store(RedisShards(settings.redis.get_secret_value(), settings.name))
    from tagrec.store.sqlite import SqliteShard

    return Store(SqliteShard(settings.data_file("store.sqlite")))
