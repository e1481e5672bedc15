# mainspring chat -C sample_app -p deepseek, with the key in DEEPSEEK_API_KEY
providers:
  deepseek: {model: deepseek-flash}
agents:
  default: {provider: deepseek}
