-- What a script finds around it. This runs once in each VM, with the real globals, which no script
-- ever reaches: each call gets copies of its own, so nothing that it changes outlives it.

---@class Native
---@field chunk fun(name: string?, env: table): function? The `Lua:` block, or a file of `lua/`.
---@field compile fun(code: string, name: string, env: table): function?, string?
---@field moment fun(): integer, integer The call's seed and time, which a resumed run repeats.
---@field own_strings fun(library: table)
---@field log fun(text: string)
---@field stop fun(result: string?)
---@field encode fun(value: any): string
---@field decode fun(text: string): any
---@field builtins table<string, function>

-- What Luau adds to Lua's libraries.
---@class tablelib
---@field clone fun(table: table): table
---@class stringlib
---@field split fun(text: string, separator: string?): string[]

---@type Native
local native = ...
local real = _G
local clone = table.clone
local find, gsub, split, move = string.find, string.gsub, string.split, table.move

---@type table
local env
local seeded, ticks = false, 0

-- Marks a yield that is meant for the engine rather than for the script's own `resume`.
local NEED = {}

---@param value any
---@param what string
---@return string
local function text(value, what)
  if type(value) ~= "string" and type(value) ~= "number" then
    error(what .. " must be a string, not " .. type(value), 3)
  end
  return tostring(value)
end

---@param kind string
---@param ... string
---@return any
local function need(kind, ...)
  ---@diagnostic disable-next-line: deprecated
  if not coroutine.isyieldable() then
    error("swarm." .. kind .. " cannot wait inside a callback of gsub or sort; call it in a loop", 3)
  end
  local ok, answer = coroutine.yield(NEED, kind, ...)
  if not ok then
    error(answer, 3)
  end
  return answer
end

---@param thread thread
---@param ok boolean
---@param ... any
---@return boolean, ...
local function pass_needs_on(thread, ok, ...)
  if ok and ... == NEED then
    return pass_needs_on(thread, coroutine.resume(thread, coroutine.yield(...)))
  end
  return ok, ...
end

---@param ok boolean
---@param ... any
---@return ...
local function unwrap(ok, ...)
  if not ok then
    error((...), 0)
  end
  return ...
end

-- These searches cannot be interrupted, and take time by the product of the two lengths.
---@param subject any
---@param sought any
local function guard_search(subject, sought)
  if type(subject) == "string" and type(sought) == "string" and #subject * #sought > 2e10 then
    error("the text and the pattern are too long to search", 3)
  end
end

---@type table<string, table<string, any>>
local libraries = { debug = { traceback = debug.traceback } }
for _, name in ipairs({ "bit32", "coroutine", "math", "os", "string", "table", "utf8" }) do
  libraries[name] = clone(real[name])
end

---@param thread thread
---@param ... any
---@return boolean, ...
function libraries.coroutine.resume(thread, ...)
  return pass_needs_on(thread, coroutine.resume(thread, ...))
end

---@param body function
---@return function
function libraries.coroutine.wrap(body)
  local thread = coroutine.create(body)
  return function(...)
    return unwrap(pass_needs_on(thread, coroutine.resume(thread, ...)))
  end
end

libraries.math.mod = math.fmod

---@param seed integer
function libraries.math.randomseed(seed)
  seeded = true
  math.randomseed(seed)
end

---@param ... integer
---@return number
function libraries.math.random(...)
  if not seeded then
    libraries.math.randomseed((native.moment()))
  end
  return math.random(...)
end

---@param date osdateparam?
---@return integer
function libraries.os.time(date)
  return date and os.time(date) or select(2, native.moment())
end

---@return number
function libraries.os.clock()
  ticks = ticks + 1
  return ticks / 1e6
end

local DATE_FORMS = { ["%F"] = "%Y-%m-%d", ["%T"] = "%H:%M:%S", ["%R"] = "%H:%M", ["%D"] = "%m/%d/%y" }

---@param format string?
---@param time integer?
---@return string|osdate
function libraries.os.date(format, time)
  return os.date((gsub(format or "%c", "%%.", DATE_FORMS)), time or libraries.os.time())
end

libraries.string.gfind = string.gmatch

---@param subject string
---@param pattern string
---@param ... any
---@return ...
function libraries.string.find(subject, pattern, ...)
  guard_search(subject, pattern)
  return find(subject, pattern, ...)
end

---@param subject string
---@param separator string?
---@return string[]
function libraries.string.split(subject, separator)
  guard_search(subject, separator)
  return split(subject, separator)
end

---@param following string
---@return string?
local function escape_bare_percent(following)
  return not find(following, "[%d%%]") and "%%" .. following or nil
end

---@param subject string
---@param pattern string
---@param replacement string|table|function
---@param most integer?
---@return string, integer
function libraries.string.gsub(subject, pattern, replacement, most)
  if type(replacement) == "string" then
    replacement = gsub(replacement, "%%(.?)", escape_bare_percent)
  end
  return gsub(subject, pattern, replacement, most)
end

---@param list table
---@param first integer
---@param last integer
---@param ... any
---@return table
function libraries.table.move(list, first, last, ...)
  if last - first > 2 ^ 25 then
    error("too many elements to move", 2)
  end
  return move(list, first, last, ...)
end

---@type table<string, any>
local base = clone(native.builtins)
for name in
  string.gmatch(
    "_VERSION assert error getmetatable ipairs next pairs pcall rawequal rawget rawlen rawset select "
      .. "setmetatable tonumber tostring type typeof unpack xpcall",
    "%S+"
  )
do
  base[name] = real[name]
end

-- A table is shown as JSON, unless it has a `__tostring` or holds something that is not data.
---@param value any
---@return string
local function shown(value)
  local plain = tostring(value)
  if type(value) ~= "table" or not find(plain, "^table: ") then
    return plain
  end
  local is_data, encoded = pcall(native.encode, value)
  return is_data and encoded or plain
end

---@param ... any
function base.print(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = shown(words[index])
  end
  native.log(table.concat(words, "\t"))
end

---@param option string?
---@return number
function base.collectgarbage(option)
  return option == "count" and gcinfo() or 0
end

-- A level counts from the script, which is one further out than the function that it called.
---@param target function|integer|nil
---@return function|integer
local function past_this_level(target)
  return type(target) == "function" and target or (target or 1) + 1
end

---@param target function|integer|nil
---@return table
function base.getfenv(target)
  local found = getfenv(past_this_level(target))
  return found == real and env or found
end

---@param target function|integer
---@param globals table
---@return function?
function base.setfenv(target, globals)
  if getfenv(past_this_level(target)) == real then
    error("the globals of a built-in function cannot be changed", 2)
  end
  return (setfenv(past_this_level(target), globals))
end

---@param code string
---@param name string?
---@return function?, string?
function base.loadstring(code, name)
  return native.compile(text(code, "the code"), name or "loadstring", env)
end

base.load = base.loadstring

---@type table<string, any>
local loaded

---@param name string
---@return any
function base.require(name)
  local path = gsub(gsub(text(name, "the name"), "^%./", ""), "%.", "/")
  if libraries[path] then
    return env[path]
  elseif loaded[path] == NEED then
    error("lua/" .. path .. ".lua requires itself, through other files or directly", 2)
  elseif loaded[path] == nil then
    local chunk = native.chunk(path, env) or error("there is no lua/" .. path .. ".lua", 2)
    loaded[path] = NEED
    local module = chunk(name)
    loaded[path] = module == nil or module
  end
  return loaded[path]
end

local json = { encode = native.encode, decode = native.decode }
libraries.swarm = { log = base.print }

function libraries.swarm.drop()
  native.stop(nil)
end

---@param result string
function libraries.swarm.finish(result)
  native.stop(text(result, "the result"))
end

---@param model string
---@param prompt string
---@return string
function libraries.swarm.ask(model, prompt)
  return (need("ask", text(model, "the model"), text(prompt, "the prompt")))
end

---@param path string
---@return string
function libraries.swarm.read(path)
  return (need("read", text(path, "the path")))
end
base.read = libraries.swarm.read

---@param pattern string
---@return string[]
function base.files(pattern)
  return (need("files", text(pattern, "the folder or glob")))
end

---@param url string
---@return string
function libraries.swarm.fetch(url)
  return (need("fetch", text(url, "the address")))
end

-- Starts afresh, and runs the `Lua:` block and then the file that is named after the function.
---@param name string
---@return table<string, any>
local function define(name)
  env, loaded, seeded, ticks = clone(base), {}, false, 0
  for library, functions in pairs(libraries) do
    env[library] = clone(functions)
  end
  env._G, env.swarm.json = env, clone(json)
  native.own_strings(env.string)
  local block, file = native.chunk(nil, env), native.chunk(name, env)
  if block then
    block()
  end
  if file then
    file()
  end
  return env
end

---@param name string
---@return table<string, function>
local function definitions(name)
  local own = {}
  for key, value in pairs(define(name)) do
    if type(key) == "string" and type(value) == "function" and value ~= base[key] then
      own[key] = value
    end
  end
  return own
end

---@param name string
---@param ... any
---@return ...
local function call(name, ...)
  return define(name)[name](...)
end

---@type string[]
local global_names = { "_G" }
for _, group in ipairs({ base, libraries }) do
  for name in pairs(group) do
    table.insert(global_names, name)
  end
end

return call, definitions, NEED, global_names
