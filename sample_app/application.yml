application: sample_app.application:Shop

agents:
  default:
    system: You are the customer service assistant of an online shop.

# These two are registered here only. The rest are listed in application.py.
tools:
  - sample_app.calculator:calculate
listeners:
  - sample_app.listeners:SlowCallWarning

shop:
  database: shop.db  # made and filled on the first start
  demo_customer: demo

weather:
  openweather_api_key: "${OPENWEATHER_API_KEY:}"  # without one, Open-Meteo answers
web:
  local: {id: demo}   # who a served run acts as while there is no authentication
