-- Makes a task of each of the first three lines that are not a heading.
---@param result string
---@return string[]
function first_three(result)
  local ideas = {}
  for line in result:gmatch("[^\n]*%S") do
    if #ideas < 3 and not line:match(":$") then
      ideas[#ideas + 1] = line
    end
  end
  return ideas
end
