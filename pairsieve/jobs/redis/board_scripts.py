"""The Lua scripts behind `Board.advance` and `Board.take`. Redis runs each as one atomic step."""

ADVANCE = """
local active, turns, job, pending, seen, backlog, sent, partial, aside = unpack(KEYS)
local change = cjson.decode(ARGV[1])
if change.by ~= '' and redis.call('SISMEMBER', pending, change.by) == 0 then return false end
local send = {}
local function add(task)
  if redis.call('SADD', seen, task) == 0 then return end
  redis.call('SADD', pending, task)
  if string.match(task, '^plan:files:') then
    redis.call('SADD', aside, task)
    redis.call('HSET', sent, task, 0)
    table.insert(send, task)
  else
    redis.call('RPUSH', backlog, task)
  end
end
for _, task in ipairs(change.add) do add(task) end
for name, value in pairs(change.set) do redis.call('HSET', job, name, value) end
for name, value in pairs(change.count) do redis.call('HINCRBYFLOAT', job, name, value) end
if change.aside then redis.call('SADD', aside, change.by) end
if change.done then
  redis.call('SREM', pending, change.by)
  redis.call('HDEL', sent, change.by)
  redis.call('HDEL', partial, change.by)
  redis.call('SREM', aside, change.by)
  local following = redis.call('HGET', job, 'then')
  if following and redis.call('SCARD', pending) == 0 then add(following) end
end
local collection = redis.call('HGET', job, 'collection')
local function may_start(task)
  if not collection then return true end
  local step, holder = string.match(task, '^%a+'), redis.call('HGET', turns, collection)
  if step == 'decide' then
    if holder and holder ~= change.job and redis.call('SISMEMBER', active, holder) == 1 then
      redis.call('HSET', job, 'behind', holder)
      return false
    end
    redis.call('HSET', turns, collection, change.job)
    redis.call('HDEL', job, 'behind')
  elseif holder == change.job and (step == 'plan' or step == 'recaption') then
    redis.call('HDEL', turns, collection)
  end
  return true
end
while redis.call('HLEN', sent) < change.window + redis.call('SCARD', aside) do
  local task = redis.call('LINDEX', backlog, 0)
  if not task or not may_start(task) then break end
  redis.call('LPOP', backlog)
  if redis.call('SISMEMBER', pending, task) == 1 then
    redis.call('HSET', sent, task, 0)
    table.insert(send, task)
  end
end
return send
"""
TAKE = """
local sent, lease = unpack(KEYS)
local task, seconds = unpack(ARGV)
if redis.call('HEXISTS', sent, task) == 0 or not redis.call('SET', lease, 1, 'NX', 'EX', seconds) then return 0 end
return redis.call('HINCRBY', sent, task, 1)
"""
