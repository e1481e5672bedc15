# mainspring eval -C sample_app sample_app/questions.yml
threshold: 0.8

# These really run. For any other tool the model is told the `result` given here.
execute: [find_order, search_products, calculate]

cases:
  - question: Where is order A-17?
    calls:
      - {tool: find_order, arguments: {order_id: A-17}}
    answer: Rotterdam

  - question: How much does the electric kettle cost?
    calls: [search_products]
    answer: 39.50

  - question: What is 129 * 17?
    calls: [calculate]
    answer: 2193

  - question: What is the weather in Paris right now?
    calls:
      - tool: get_weather
        arguments: {city: Paris}
        result: "Paris now: light rain, 18°C, humidity 60%."
    answer: [rain, 18]

  - question: 北京2023-11-20的天气怎么样？
    calls:
      - tool: weather_query
        arguments: {location: 北京, date: 2023-11-20}
        result: "北京 on 2023-11-20: clear, 1°C to 14°C."
    answer: 14

  - question: Please refund 10 dollars on order A-18.
    calls:
      - tool: refund
        arguments: {order_id: A-18, amount: 10}
        result: Refunded $10.00 on order A-18.

  - question: Thank you, that is all.
    calls: []
