type: object
additionalProperties: false
properties:
  city: {type: string}
  country: {type: string}
  cuisine: {type: string}
  facility: {type: string}
  party_size_description: {type: string}
  party_size_number: {type: string}
  poi: {type: string}
  restaurant_name: {type: string}
  restaurant_type: {type: string}
  served_dish: {type: string}
  sort: {type: string}
  spatial_relation: {type: string}
  state: {type: string}
  timeRange: {type: string}
