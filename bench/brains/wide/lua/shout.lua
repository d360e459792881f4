function shout(result)
  return result:upper()
end
