-- Reads `1,250.00`, `1.250,00` and `1'250` alike. A mark before the last one or two digits is the decimal one.
---@param figure string
---@return number?
local function amount_of(figure)
  local whole, cents = figure:match("^(.*)[.,](%d%d?)$")
  return tonumber((whole or figure):gsub("%D", "") .. "." .. (cents or "0"))
end

---@param text string
---@param total number
---@return boolean
local function holds_amount(text, total)
  for figure in text:gmatch("%d[%d.,']*") do
    local amount = amount_of(figure:match("^.*%d"))
    if amount and math.abs(amount - math.abs(total)) < 0.005 then
      return true
    end
  end
  return false
end

-- Refuses a total that stands nowhere in the receipt's text. A picture that was not read as text cannot be checked.
---@param result string
---@param signal {task: string}
---@return boolean, string?
function total_is_printed(result, signal)
  local total = swarm.json.decode(result).total
  if total == nil or signal.task == "" then
    return true
  end
  local without_spaces_in_thousands = signal.task:gsub("\u{A0}", " "):gsub("\u{202F}", " "):gsub("(%d) (%d%d%d)", "%1%2")
  if holds_amount(signal.task, total) or holds_amount(without_spaces_in_thousands, total) then
    return true
  end
  return false, "the total " .. total .. " is not on the receipt; copy it as it is printed"
end
