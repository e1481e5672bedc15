# mainspring chat -C sample_app -p ollama, after `ollama pull qwen3:8b`
providers:
  ollama: {model: "qwen3:8b"}
agents:
  default: {provider: ollama}
