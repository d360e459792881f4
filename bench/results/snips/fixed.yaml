Brain: fixed examples
Description: One call with a prompt that explains the fields, and the same eight examples for every row.
Vars: {train: train.csv}
Knowledge:
  past: {Examples: "%%train%%"}
Layers:
  - Name: extract
    NeuronModels: [local/ibm-granite/granite-3.3-2b-instruct]
    Research: {Knowledge: past, First: 8}
    Persona: |
      Copy the details of each restaurant booking into JSON, in its own words. Leave out what it does not say.
      The fields, in order: city, country, cuisine (such as Thai), facility (such as parking), party_size_description
      (who comes), party_size_number, poi (a landmark), restaurant_name, restaurant_type (such as restaurant, bar or
      cafe), served_dish, sort (such as best or top-rated), spatial_relation (such as near), state, timeRange.
    Schema: {File: slots.yaml}
    Temperature: 0
    MaxTokens: 300
