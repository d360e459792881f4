---@param expression string
---@return number?
local function value_of(expression)
  local compiled = loadstring("return " .. expression)
  local ok, value = pcall(compiled or error)
  return ok and tonumber(value) or nil
end

-- The reply's last number, after each of its sums has been done again. A number that the model got
-- wrong is replaced in the later sums too.
---@param reply string
---@return string
function recalculated(reply)
  local text = reply:gsub("%$", ""):gsub("(%d),(%d%d%d)", "%1%2"):gsub("×", "*"):gsub("(%d) x (%d)", "%1 * %2")
  ---@type table<string, string>
  local corrected = {}
  for sum, claimed in text:gmatch("([%d(][%d%s.()+*/-]*)=%s*(%-?%d+%.?%d*)") do
    local expression = sum:gsub("^.*%.%s", ""):gsub("%d+%.?%d*", corrected)
    local value = expression:find("[%d)]%s*[+*/-]") and value_of(expression)
    if value then
      corrected[tostring(tonumber(claimed))] = tostring(value)
    end
  end
  local last = last_number(text) or ""
  return corrected[last] or last
end
