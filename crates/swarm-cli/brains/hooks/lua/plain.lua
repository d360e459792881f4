-- Takes out Markdown's bold marks.
---@param result string
---@return string
function plain(result)
  return (result:gsub("%*%*", ""))
end
