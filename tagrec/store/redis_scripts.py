"""What a shard does at once, in Lua. A cell is a key, with a field as `redis_keys` gives it."""

PASSING_SECONDS = 60

# KEYS: the stamp, then the cells. ARGV: their fields.
READ = """
local found = {redis.call('GET', KEYS[1])}
for at, field in ipairs(ARGV) do
  if #field > 1 then found[at + 1] = redis.call('HGET', KEYS[at + 1], field)
  else found[at + 1] = redis.call('GET', KEYS[at + 1]) end
end
return found"""

# KEYS: the stamp, a hash. ARGV: the most values to give.
LIST = """
local whole = redis.call('HLEN', KEYS[2]) <= tonumber(ARGV[1])
return {redis.call('GET', KEYS[1]), whole and 1 or 0, redis.call(whole and 'HGETALL' or 'HKEYS', KEYS[2])}"""

KEEP_UNDO, UNDO = b"keep", b"undo"
# KEYS: the stamp, the undo list, then the cells. ARGV: the expected stamp, the new one, what to do with the
# list, then each cell's field and value. At maxmemory, only a script's first write can be refused, and a
# DEL is not: so a commit is refused whole, while claims and undoing go on.
WRITE = f"""
local stamp = redis.call('GET', KEYS[1]) or ''
if stamp ~= ARGV[1] then return stamp == ARGV[2] and 1 or 0 end
local before = ARGV[3] == 'keep' and {{stamp}}
if ARGV[3] == 'undo' or (#KEYS == 2 and not before) then redis.call('DEL', KEYS[1]) end
redis.call('SET', KEYS[1], ARGV[2])
for at = 3, #KEYS do
  local key, field, value = KEYS[at], ARGV[2 * at - 2], ARGV[2 * at - 1]
  if before and field ~= '~' then
    local old
    if #field > 1 then old = redis.call('HGET', key, field) else old = redis.call('GET', key) end
    before[#before + 1] = key; before[#before + 1] = field; before[#before + 1] = old or ''
  end
  if #field > 1 then
    if value == '' then redis.call('HDEL', key, field) else redis.call('HSET', key, field, value) end
  elseif value == '' then redis.call('DEL', key)
  elseif field == '~' then redis.call('SET', key, value, 'EX', {PASSING_SECONDS})
  else redis.call('SET', key, value) end
end
if before then redis.call('LPUSH', KEYS[2], cmsgpack.pack(tonumber(redis.call('TIME')[1]), before)) end
if ARGV[3] == 'undo' then redis.call('LPOP', KEYS[2]) end
return 1"""

# KEYS: the stamp, the undo list. Gives the stamp and the last entry: the stamp before, then the cells.
LAST_UNDO = """
local entry = redis.call('LINDEX', KEYS[2], 0)
return {redis.call('GET', KEYS[1]) or '', entry and select(2, cmsgpack.unpack(entry)) or {}}"""

# KEYS: the undo list. ARGV: seconds.
DROP_UNDO = """
local horizon = redis.call('TIME')[1] - ARGV[1]
while true do
  local oldest = redis.call('LINDEX', KEYS[1], -1)
  if not oldest or select(2, cmsgpack.unpack_one(oldest)) >= horizon then return 1 end
  redis.call('RPOP', KEYS[1])
end"""

# KEYS: a hash of format 1, then the cells. ARGV: for each, its field there and its field now.
ADOPT = """
for at = 2, #KEYS do
  local old, field = ARGV[2 * at - 3], ARGV[2 * at - 2]
  local value = redis.call('HGET', KEYS[1], old)
  if value then
    if #field > 1 then redis.call('HSET', KEYS[at], field, value) else redis.call('SET', KEYS[at], value) end
    redis.call('HDEL', KEYS[1], old)
  end
end
return 1"""
