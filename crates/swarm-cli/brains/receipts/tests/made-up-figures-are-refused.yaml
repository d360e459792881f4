Task: |
  Mill Lane Bakery, 14 March 2025
  Rye loaf   4,20
  Rolls      3,30
  Total EUR  7,50
Replies:
  extract:
    - {shop: Mill Lane Bakery, date: "2025-03-14", total: 8.5, currency: EUR}     # that total is not printed
    - {shop: Mill Lane Bakery, date: "2025-03-15", total: 7.5, currency: EUR}     # nor is that day
    - {shop: Mill Lane Bakery, date: "2025-03-14", total: 7.5, currency: EUR}
Expect:
  - {shop: Mill Lane Bakery, date: "2025-03-14", total: 7.5, currency: EUR}
