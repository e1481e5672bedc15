"""What we know about providers, as data. The keys are the fields of `Provider`."""

from typing import Any

_OPENAI_MODELS: dict[str, Any] = {
    "renamed_params": {"max_tokens": "max_completion_tokens"},
    "responses_models": [
        # These cannot turn reasoning off, and so take tools only on the Responses API.
        *("gpt-6*-astra*", "gpt-6.*-sol*"),
        # These are not served on Chat Completions at all.
        *("gpt-*-pro*", "o?-pro*", "gpt-*-codex*", "gpt-*-cyber*", "gpt-*-healthcare*"),
        *("gpt-*rosalind*", "gpt-daybreak-*"),
    ],
    "replay_reasoning": False,
}
_MAX_TOKENS_ONLY = {"renamed_params": {"max_completion_tokens": "max_tokens"}}
# On a CPU, loading a model and reading a prompt can take minutes, and nothing is sent meanwhile.
_SLOW_TO_BEGIN = {"idle_timeout": 280}

PRESETS: dict[str, dict[str, Any]] = {
    "deepseek": {
        "base_url": "https://api.deepseek.com",
        "api_key_env": "DEEPSEEK_API_KEY",
        "model": "deepseek-flash",
        "context_window": 1_000_000,
        "required_reasoning_field": "reasoning_content",
        "forced_tool_params": {"thinking": {"type": "disabled"}},
        **_MAX_TOKENS_ONLY,
    },
    "openai": {
        "base_url": "https://api.openai.com/v1",
        "api_key_env": "OPENAI_API_KEY",
        "model": "gpt-6-luna",
        **_OPENAI_MODELS,
    },
    "azure": {"api_key_env": "AZURE_OPENAI_API_KEY", **_OPENAI_MODELS},
    "anthropic": {
        "base_url": "https://api.anthropic.com/v1",
        "api_key_env": "ANTHROPIC_API_KEY",
        "replay_reasoning": False,
    },
    "gemini": {
        "base_url": "https://generativelanguage.googleapis.com/v1beta/openai",
        "api_key_env": "GEMINI_API_KEY",
        "inline_references": True,
        "replay_reasoning": False,
        "foreign_call_fields": {
            "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
        },
    },
    "openrouter": {
        "base_url": "https://openrouter.ai/api/v1",
        "api_key_env": "OPENROUTER_API_KEY",
    },
    "dashscope": {
        "base_url": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "api_key_env": "DASHSCOPE_API_KEY",
        "throttle_phrases": ["#token-limit", "insufficient_quota"],
        "forced_tool_params": {"enable_thinking": False},
    },
    "siliconflow": {
        "base_url": "https://api.siliconflow.cn/v1",
        "api_key_env": "SILICONFLOW_API_KEY",
        **_MAX_TOKENS_ONLY,
    },
    "ollama": {
        "base_url": "http://localhost:11434/v1",
        "model": "qwen3:8b",
        "context_window": 4096,  # the server's default. Past it, Ollama drops messages unasked
        "inline_references": True,
        "constrained_decoding": True,
        **_MAX_TOKENS_ONLY,
        **_SLOW_TO_BEGIN,
    },
    "vllm": {"base_url": "http://localhost:8000/v1", "constrained_decoding": True},
    "llamacpp": {
        "base_url": "http://localhost:8080/v1",
        "model": "default",
        "constrained_decoding": True,
        **_SLOW_TO_BEGIN,
    },
}
