-- Refuses a date whose day or year stands nowhere in the receipt's text. The month may be a word in any language.
---@param result string
---@param signal {task: string}
---@return boolean, string?
function day_is_printed(result, signal)
  local date = swarm.json.decode(result).date
  local year, day = date:match("^(%d+)%-%d+%-(%d+)$")
  if year == nil or signal.task == "" or signal.task:find((date:gsub("-", "")), 1, true) then
    return true
  end
  local printed = {}
  for digits in signal.task:gmatch("%d+") do
    printed[tonumber(digits)] = true
  end
  if printed[tonumber(day)] and (printed[tonumber(year)] or printed[tonumber(year) % 100]) then
    return true
  end
  return false, "the date " .. date .. ' is not on the receipt; give "" if it has none'
end
