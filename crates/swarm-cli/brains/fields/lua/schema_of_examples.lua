-- `Quote` holds only a plain string to the text, so a value that an example words by itself gets no type.
---@param value any
---@param task string
---@return table
local function schema_of(value, task)
  if type(value) == "string" and task:lower():find(value:lower(), 1, true) then
    return { type = "string" }
  elseif type(value) == "number" or type(value) == "boolean" then
    return { type = type(value) }
  end
  return { description = "As in the examples." }
end

-- An object that may have each field of the nearest examples.
---@param _ string
---@param signal {research: {task: string, result: string}[]}
---@return table
function schema_of_examples(_, signal)
  local properties = {}
  for _, example in ipairs(signal.research) do
    local is_json, fields = pcall(swarm.json.decode, example.result)
    for name, value in pairs(is_json and type(fields) == "table" and fields or {}) do
      if properties[name] == nil or properties[name].type == nil then
        properties[name] = schema_of(value, example.task)
      end
    end
  end
  return { type = "object", properties = next(properties) and properties }
end
